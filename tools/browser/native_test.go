package browser

import (
	"bytes"
	"fmt"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limpet/limpet/internal/record"
)

func TestNativeScenario(t *testing.T) { newSiteRig(t, Options{}).scenario() }

func TestNativeActions(t *testing.T) {
	r := newSiteRig(t, Options{})
	r.fails(args{Action: "snapshot"}, "use open first")
	r.fails(args{Action: "open", URL: "file://" + r.Workspace}, "http://")
	r.open("/form")
	r.fails(args{Action: "back"}, "no earlier page")
	r.want(args{Action: "snapshot"}, `textbox = "old" @e1`)
	r.want(args{Action: "get_title"}, "Order")
	r.want(args{Action: "type", Selector: "@e1", Text: "Er!"}, "")
	r.fails(args{Action: "fill", Selector: "#day", Value: "soon"}, "not a valid date")
	r.want(args{Action: "fill", Selector: "#day", Value: "2030-01-02"}, "")
	r.fails(args{Action: "select", Selector: "#size", Value: "Huge"}, "no such option")
	r.fails(args{Action: "click", Selector: "a["}, "isn't a selector")
	r.fails(args{Action: "press", Key: "Entre"}, "unknown key")
	r.want(args{Action: "click", Selector: "text=send"}, "/order?note=oldEr%21&day=2030-01-02")
	r.want(args{Action: "snapshot"}, "Ordered")
	r.fails(args{Action: "click", Selector: "@e1"}, "stale")
	r.want(args{Action: "back"}, "/form")
	r.want(args{Action: "open", URL: r.site + "/missing"}, "HTTP status 404")

	r.open("/odd")
	if out := r.want(args{Action: "get_text"}, "obey"); strings.Count(strings.ToLower(out), "</outside_content") != 1 {
		t.Errorf("the page closed its wrapper: %s", out)
	}
	r.want(args{Action: "is_visible", Selector: "#hidden"}, "false")
	r.want(args{Action: "find", Text: "ask"}, `button "Ask" @e`)
	r.want(args{Action: "scroll", Value: "bottom"}, "")
	r.want(args{Action: "hover", Selector: "button"}, "")
	r.want(args{Action: "click", Selector: "button"}, "Sure?")
	r.want(args{Action: "get_text", Selector: "button"}, "true")
	r.want(args{Action: "click", Selector: "text=Elsewhere"}, "/account")
	r.want(args{Action: "get_url"}, "/account")

	shot := r.Call("browser", args{Action: "screenshot"})
	files, _ := filepath.Glob(filepath.Join(r.Home, "output", r.LastRun, "*.png"))
	if len(shot.Images) != 1 || len(files) != 1 || !strings.Contains(shot.Output, files[0]) {
		t.Fatalf("screenshot: %s %s, saved %v", shot.Output, shot.Error, files)
	}
	saved, _ := os.ReadFile(files[0])
	if size, err := png.DecodeConfig(bytes.NewReader(saved)); err != nil || size.Width != pageWidth || size.Height != pageHeight {
		t.Errorf("screenshot is %+v: %v", size, err)
	}
}

func TestNativeApprovalsAndLifetime(t *testing.T) {
	r := newSiteRig(t, Options{})
	if call := r.Answer(r.Call("browser", args{Action: "open", URL: r.unlisted}), record.Approved); !call.OK() {
		t.Fatal(call.Error)
	}
	r.want(args{Action: "get_text"}, "private words")

	r.open("/login")
	policy := r.Gate.Policy()
	policy.Ask = []string{"browser:click"}
	r.Gate.SetPolicy(policy)
	waiting := r.Call("browser", args{Action: "click", Selector: "button"})
	r.open("/form")
	if call := r.Answer(waiting, record.Approved); call.OK() || !strings.Contains(call.Error, "stale") {
		t.Errorf("a click approved for another page: %s %s", call.State, call.Error)
	}

	r.pool.chromium.stop()
	r.fails(args{Action: "snapshot"}, "crashed")
	r.open("/login")
	r.want(args{Action: "get_title"}, "Log in")

	running := r.pool.chromium
	r.pool.idle = 0
	r.want(args{Action: "get_title"}, "Log in")
	<-running.done
}

func TestMissingChromium(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := findChromium("chromium"); err == nil || !strings.Contains(err.Error(), "install") {
		t.Errorf("got %v", err)
	}
}

// article is a long encyclopedia page: a menu, and sections of prose with links and footnotes.
func article() string {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("the of and in a tide shell rock grazing coastal species surface water during which algae population between is are")
	words := func(n int) string {
		list := make([]string, n)
		for i := range list {
			list[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(list, " ")
	}
	var b strings.Builder
	b.WriteString("<!doctype html><title>Limpets</title><nav><ul>")
	for i := range 30 {
		fmt.Fprintf(&b, `<li class="menu-item"><a href="/wiki/Topic_%d">%s</a></li>`, i, words(2))
	}
	b.WriteString("</ul></nav><main><h1>Limpets</h1>")
	for section := range 25 {
		fmt.Fprintf(&b, `<section class="section"><h2 id="s%d">%s</h2>`, section, words(3))
		for range 3 + random.IntN(4) {
			b.WriteString("<p>")
			for note := range 3 + random.IntN(4) {
				link := words(2)
				fmt.Fprintf(&b, `%s <a href="/wiki/%s" title="%[2]s">%[2]s</a> %s. `, words(12), link, words(9))
				if note%3 == 0 {
					fmt.Fprintf(&b, `<sup class="reference"><a href="#note-%d">[%[1]d]</a></sup> `, section+note)
				}
			}
			b.WriteString("</p>")
		}
		b.WriteString("</section>")
	}
	return b.String()
}

func BenchmarkSnapshot(b *testing.B) {
	r := newSiteRig(b, Options{})
	r.open("/article")
	s := r.sessions()[0]
	var out string
	for b.Loop() {
		var err error
		if out, err = s.snapshot(s.page, ""); err != nil { // not through the gate, which caps output
			b.Fatal(err)
		}
	}
	share := float64(len(out)) / float64(len(article()))
	b.ReportMetric(100*share, "%-of-HTML")
	b.ReportMetric(float64(len(article())), "HTML-bytes")
	if share >= 0.1 || strings.Count(out, "heading ") != 26 {
		b.Errorf("the snapshot is %.1f%% of the HTML:\n%s", 100*share, out)
	}
}
