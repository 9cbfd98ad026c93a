package terminal

import (
	"os"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/internal/tty"
)

const promptMark = "> "

// A prompt is the REPL's input: the message being typed and those that wait their turn.
type prompt struct {
	editor  tty.Editor
	history history
	signals chan os.Signal
	queue   []string
	// typed is when the latest key came.
	typed time.Time
	// leaving ends the REPL once the queue is empty.
	leaving bool
	// hint goes below the prompt until the next key.
	hint string
}

func (p *prompt) clear() {
	if p.editor.Text() == "" {
		p.hint = "Ctrl-D or /exit leaves."
	}
	p.editor.Set("")
}

// unqueue hands waiting lines back for editing, since stop means stop.
func (p *prompt) unqueue() {
	p.editor.Set(strings.TrimSuffix(strings.Join(append(p.queue, p.editor.Text()), "\n"), "\n"))
	p.queue = nil
}

func (t *Terminal) promptKey(k tty.Key) {
	p := t.prompt
	p.typed, p.hint = time.Now(), ""
	switch {
	case k.Code == tty.Enter:
		t.submit()
	case k.Code == tty.Tab:
		t.complete()
	case k.Code == tty.CtrlL:
		t.screen.Clear()
	case k.Code == tty.CtrlD && p.editor.Text() == "":
		p.leaving, p.hint = true, "Leaving when this turn ends."
	default:
		p.editor.Press(k)
	}
}

// submit hands the line to the running turn if it can, and otherwise queues it.
func (t *Terminal) submit() {
	p := t.prompt
	line := strings.TrimRight(p.editor.Text(), " \t\n")
	if p.editor.Set(""); line == "" {
		return
	}
	if err := p.history.add(&p.editor.History, line); err != nil {
		t.note(t.errStyle.Yellow, "This line won't be in the history next time: "+err.Error())
	}
	if t.turn != nil && !t.turn.stopping && len(p.queue) == 0 && t.chat.Command(line) == nil {
		// If Join fails, Send will fail in the same way and say why.
		if joined, _ := t.chat.Agent.Join(agent.Input{Caller: t.chat.Caller, Text: line}); joined {
			t.echo(line)
			return
		}
	}
	p.queue = append(p.queue, line)
}

// echo puts a sent message in the transcript.
func (t *Terminal) echo(line string) {
	rows := tty.Wrap(t.style.Bold(tty.Clean(text.Clip(line, 2000))), t.style.Width()-len(promptMark))
	t.show(said, tty.Hang(t.style.Cyan(promptMark), "  ", rows)...)
}

// matches are the commands that start with what has been typed.
func (t *Terminal) matches() (list []channels.Command) {
	typed := t.prompt.editor.Text()
	if !strings.HasPrefix(typed, "/") {
		return nil
	}
	for _, c := range t.chat.Commands() {
		if strings.HasPrefix(c.Name+" ", strings.ToLower(typed)) {
			list = append(list, c)
		}
	}
	return list
}

func (t *Terminal) complete() {
	list := t.matches()
	if len(list) == 0 {
		return
	}
	common := list[0].Name
	if list[0].Args != "" {
		common += " "
	}
	for _, c := range list[1:] {
		for !strings.HasPrefix(c.Name, common) {
			common = common[:len(common)-1]
		}
	}
	t.prompt.editor.Set(common)
}

// hints are the rows below the prompt.
func (t *Terminal) hints(width int) (rows []string) {
	if t.prompt.hint != "" {
		return []string{"  " + t.style.Dim(t.prompt.hint)}
	}
	for _, c := range t.matches() {
		name := c.Name + " " + c.Args
		rows = append(rows, tty.Cut("  "+t.style.Dim(name+strings.Repeat(" ", max(19-len(name), 1))+c.Help), width))
	}
	return rows
}
