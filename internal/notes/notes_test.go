package notes

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPassagesKeepEveryWordUnderItsHeading(t *testing.T) {
	document := "# Manual\n\n## Pump\n\n" + strings.Repeat("Prime it first. ", 200) + "\n\n```\n# not a heading\n```\n## Valve\n" + strings.Repeat("猫", 700) + "\n## Empty\n"
	passages := Passages(document)
	joined := strings.Join(passages, "\n")
	if strings.Count(joined, "Prime") != 200 || strings.Count(joined, "猫") != 700 || !strings.Contains(joined, "## Empty") {
		t.Errorf("text was lost:\n%s", joined)
	}
	for _, p := range passages {
		under := strings.HasPrefix(p, "# Manual\n## Pump\n") || !strings.Contains(p, "Prime") && !strings.Contains(p, "not a heading")
		if len(p) > passageBytes+100 || !utf8.ValidString(p) || !under {
			t.Errorf("a bad passage: %q", p)
		}
	}
}
