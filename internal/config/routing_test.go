package config

import (
	"slices"
	"testing"
)

func TestNamedModels(t *testing.T) {
	c := load(t, newHome(t, `agent.model = "fast"
[models]
fast.name = "mini"
other = {base_url = "http://other", name = "m"}
local = {provider = "ollama", base_url = "http://h:1/v1/", name = "m", input_price = 0}
[model]
provider = "anthropic"
base_url = "http://u:hunter2@h"
api_key = "hunter2"`, ""))
	fast, err := c.Named("")
	must(t, err)
	if fast.Name != "mini" || fast.Provider != "anthropic" || fast.APIKey != "hunter2" || fast.BaseURL != c.Model.BaseURL || fast.ContextTokens != 200000 {
		t.Errorf("got %+v", fast)
	}
	if c.Models["other"].APIKey != "" || c.Models["local"].APIKey != "" || c.Models["local"].BaseURL != "http://h:1" {
		t.Errorf("got %+v", c.Models)
	}
	if got := asJSON(t, c.Get, "models.fast.base_url"); got != `"http://u:xxxxx@h"` || !slices.Equal(c.ModelNames(), []string{"default", "fast", "local", "other"}) {
		t.Errorf("got %s and %v", got, c.ModelNames())
	}
	wantError(t, c.Models["local"].Check(), 0, "models.local.output_price")
	for src, part := range map[string]string{
		"agent.model = 'locla'": `"local"?`, "model.fallback = ['locla']": `"local"?`, "routes.a.model = 'locla'": `"local"?`, "agents.a.model = 'locla'": `"local"?`,
		"models.Default.name = 'm'": "kept for", "routes.'a.b'.job = '*'": "one word", "routes.a.channel = 'slack:#general'": "by its id", "routes.a.channel = 'slack:/'": "by its id",
	} {
		_, err := Load(newHome(t, "models.local.name = 'm'\n"+src, ""))
		wantError(t, err, 2, part)
	}
}

func TestRoute(t *testing.T) {
	c := load(t, newHome(t, `models = {a = {}, b = {}, c = {}}
[routes]
bare = {model = "c", priority = 9}
empty = {channel = "terminal", priority = 9}
code = {model = "a", keywords = ["Code Review", "c++", "été", "翻译"]}
place = {model = "b", channel = "slack:C12"}
short = {model = "c", channel = "slack", min_length = 2, max_length = 3, priority = 1}
jobs = {model = "b", job = "*", priority = -1}
nightly = {model = "c", job = "Nightly"}`, ""))
	for _, x := range [][4]string{
		{"a CODE\n review!", "terminal:x", "", "a"}, {"barcode reviews", "terminal:x", "", ""}, {"in C++?", "", "", "a"},
		{"ÉTÉ", "", "", "a"}, {"répété", "", "", ""}, {"请翻译这个", "", "", "a"},
		{"hello", "slack:C12/1.2", "", "b"}, {"hello", "slack:C123/1.2", "", ""}, {"code review", "slack:C12", "", "a"},
		{"été", "slack:C12", "", "c"}, {"x", "slack:C9", "", ""}, {"x", "job:1", "nightly", "c"}, {"x", "job:1", "other", "b"},
	} {
		if got := c.Route(x[0], x[1], "", x[2]); got != x[3] {
			t.Errorf("%q: got %q", x, got)
		}
	}
}

func TestRemove(t *testing.T) {
	for src, want := range map[string]string{
		"# 1\r\n[routes.a] # gone\r\n# 2\r\nkeywords = [\r\n'x',\r\n]\r\n[routes.ab] # 3\r\n": "# 1\r\n# 2\r\n[routes.ab] # 3\r\n",
		"[routes]\na.job = '*'\nb.job = '*'\na.priority = 1":                                  "[routes]\nb.job = '*'\n",
		"routes = { a = {job = '*'}, b = {} } # 1":                                            "routes = { b = {} } # 1",
		"routes = { b = {}, a = {job = '*'} }":                                                "routes = { b = {} }",
		"# none\n":                                                                            "# none\n",
	} {
		home := newHome(t, src, "")
		edit := Edit{Remove: []string{"routes.a"}}
		must(t, edit.Check(home))
		wantError(t, Edit{edit.Remove, []Setting{{"agent.model", "x"}}}.Apply(home), 0, "no model")
		if got := content(t, Path(home)); got != src {
			t.Errorf("a check or a refused edit left %q", got)
		}
		must(t, edit.Apply(home))
		if got := content(t, Path(home)); got != want {
			t.Errorf("%q: got %q", src, got)
		}
	}
}
