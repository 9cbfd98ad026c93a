package pdf

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/limpet/limpet/internal/testenv"
)

func words(s string) []string {
	return strings.FieldsFunc(norm.NFKC.String(s), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) })
}

// compare wants 95% of pdftotext's words, counting repeats.
func compare(t *testing.T, path string) {
	theirs, err := exec.Command(testenv.Program(t, "pdftotext"), "-enc", "UTF-8", path, "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	ours, err := Text(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	have, want := map[string]int{}, words(string(theirs))
	for _, w := range words(ours) {
		have[w]++
	}
	var missing []string
	for _, w := range want {
		if have[w]--; have[w] < 0 {
			missing = append(missing, w)
		}
	}
	share := 1 - float64(len(missing))/float64(max(1, len(want)))
	t.Logf("%.2f%% of %d words; missing: %q", 100*share, len(want), missing[:min(20, len(missing))])
	if share < 0.95 || len(want) == 0 {
		t.Error("too few words")
	}
}

func TestPrintedByChromium(t *testing.T) {
	chromium, dir := testenv.Program(t, "chromium"), t.TempDir()
	page := `<!doctype html><meta charset="utf-8"><h1>Tides of the AVON estuary</h1>`
	for _, style := range []string{"font-family:serif;text-align:justify", "font:italic 11px sans-serif;columns:3", "font-family:monospace", "letter-spacing:1px", "opacity:.5;font-weight:bold"} {
		page += `<p style="` + style + `">The office staff find fifty flat shells at low water, and a naïve café owner in Zürich
			pays 12.50 for each. Extra&shy;ordinarily <b>strong</b> teeth scrape the rock. Морское блюдечко, πεταλίδα.</p>
			<table><tr><td>Height<td>Width<tr><td>31<td>47</table><ol><li>First<li>Second</ol>`
	}
	source, printed := filepath.Join(dir, "page.html"), filepath.Join(dir, "page.pdf")
	if err := os.WriteFile(source, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-pdf-header-footer",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--print-to-pdf=" + printed,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if out, err := exec.CommandContext(ctx, chromium, append(args, "file://"+source)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	compare(t, printed)
}

func TestFolder(t *testing.T) {
	dir := os.Getenv("LIMPET_TEST_PDFS")
	if dir == "" {
		t.Skip("LIMPET_TEST_PDFS names no folder of PDFs")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.pdf"))
	if len(paths) == 0 {
		t.Fatalf("no PDFs in %s", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { compare(t, path) })
	}
}
