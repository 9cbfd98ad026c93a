package channels

import (
	"fmt"
	"strings"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/text"
)

// Receipt says in one line what a turn really did. It is built from the
// record, never from the model's words.
func Receipt(r agent.Result) string {
	parts := []string{tally(r.Calls)}
	if r.Outcome != record.Done {
		parts = append(parts, string(r.Outcome))
	}
	if n := r.Usage.Tokens(); n > 0 {
		parts = append(parts, tokens(n))
	}
	return strings.Join(append(parts, r.Run), " · ")
}

func tally(calls []record.Call) string {
	if len(calls) == 0 {
		return "no calls"
	}
	wrote, counts, latest := 0, map[record.State]int{}, map[record.State]record.Call{}
	for _, call := range calls {
		counts[call.State]++
		latest[call.State] = call
		if call.State == record.CallDone && call.Access != record.Read {
			wrote++
		}
	}
	parts := []string{text.Count(len(calls), "call")}
	if wrote > 0 {
		parts = append(parts, fmt.Sprintf("%d wrote", wrote))
	}
	for _, state := range []record.State{record.CallUnknown, record.CallFailed, record.CallRefused,
		record.CallDenied, record.CallExpired, record.CallWaiting, record.CallStubbed} {
		if counts[state] == 0 {
			continue
		}
		which := latest[state].Tool
		if state == record.CallFailed {
			cause, _, _ := strings.Cut(strings.TrimSpace(latest[state].Error), "\n")
			which += ": " + text.Line(cause, 40)
		}
		if counts[state] > 1 {
			which = "last " + which
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", counts[state], state, which))
	}
	return strings.Join(parts, ", ")
}

func tokens(n int) string {
	if n < 1000 {
		return text.Count(n, "token")
	}
	return short(n) + " tokens"
}

// short writes a count as 950, 1.2k or 3M.
func short(n int) string {
	value, unit := float64(n), ""
	if n >= 999_950 {
		value, unit = value/1e6, "M"
	} else if n >= 1000 {
		value, unit = value/1e3, "k"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + unit
}
