package config

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func TestSetKeepsTheRest(t *testing.T) {
	for _, c := range []struct{ before, key, value, after string }{
		{"", "model.provider", "openai", "[model]\nprovider = \"openai\"\n"},
		{"# top", "agent.workspace", "${LIMPET_UNSET}", "# top\n\n[agent]\nworkspace = \"${LIMPET_UNSET}\"\n"},
		{"[agent]\nmax_steps  =  1 # few\n", "agent.max_steps", "2", "[agent]\nmax_steps  =  2 # few\n"},
		{"[agent]\nmax_steps = 'bad'", "agent.max_steps", "2", "[agent]\nmax_steps = 2"},
		{"\ufeff[tools] # t\r\n\r\n[agent]\r\n", "tools.allow_shell", "False", "\ufeff[tools] # t\r\nallow_shell = false\r\n\r\n[agent]\r\n"},
		{"model.name = 'm' # n\n[agent]\n", "model.temperature", "0.5", "model.name = 'm' # n\nmodel.temperature = 0.5\n[agent]\n"},
		{"model = { name = 'm' }", "model.name", "123", `model = { name = "123" }`},
		{"model = { name = 'm' }", "model.max_tokens", "1_000", "model = { name = 'm', max_tokens = 1000 }"},
		{"tools = {}", "tools.timeout", "30", `tools = { timeout = "30" }`},
		{"model.temperature = 1", "model.temperature", "", `model.temperature = ""`},
		{"[policy]\ndeny = [\n 'a',\n]\n", "policy.ask", "shell:git push", "[policy]\ndeny = [\n 'a',\n]\nask = [\"shell:git push\"]\n"},
		{"[policy]\ndeny = [\n 'a', # x\n # y\n] # z", "policy.deny", `["b\/c"]`, "[policy]\ndeny = [\n  # x\n  # y\n  \"b/c\",\n] # z"},
		{"policy.'allow' = 'a'", "policy.allow", "[]", "policy.'allow' = []"},
		{"agent.instructions = '''\n[model]\n'''\n", "agent.instructions", "\"\n[x]", "agent.instructions = \"\\\"\\n[x]\"\n"},
	} {
		home := newHome(t, c.before, "")
		must(t, Set(home, Setting{c.key, c.value}))
		if got := content(t, Path(home)); got != c.after {
			t.Errorf("got  %q\nwant %q", got, c.after)
		}
	}
}

func TestSetRefuses(t *testing.T) {
	for _, c := range []struct {
		src, key, value string
		line            int
		part            string
	}{
		{"[agent]\nmax_steps = = 1", "agent.max_steps", "1", 2, "not valid TOML"},
		{"[agent]\n[tools]\noffer = 'some'", "agent.max_steps", "1", 3, "tools.offer"},
		{"[[tools]]", "tools.offer", "all", 1, "section"},
		{"tools = 1", "tools.offer", "all", 1, "section"},
		{"# caf\xe9", "tools.offer", "all", 0, "UTF-8"},
		{"#", "agent.max_step", "1", 0, "agent.max_steps"},
		{"#", "agent.max_steps", "1\nx = 2", 0, "whole number"},
		{"#", "agent.max_steps=1 #", "1", 0, "not a key"},
		{"#", "agent.max_steps.x", "1", 0, "no keys"},
		{"#", "agent", "1", 0, "is a section"},
		{"#", "policy.deny", "[a, b]", 0, "a list such as"},
		{"#", "policy.deny", "[1]", 0, "text"},
		{"#", "model.api_key", "hunter2\nx", 0, "one line"},
	} {
		home := newHome(t, c.src, "")
		wantError(t, Set(home, Setting{"agent.autonomy_level", "low"}, Setting{c.key, c.value}), c.line, c.part)
		if got := content(t, Path(home)); got != c.src {
			t.Errorf("%q became %q", c.src, got)
		}
	}
}

func TestValuesSurviveSaving(t *testing.T) {
	home := newHome(t, "", "A=1 # note\r\nB=2\r\n")
	pieces := []string{`"`, "'", `\`, "\n", "\r\n", "\t", " ", "#", "$", "${B}", "=", "[", "n", "é", "\x7f", "\x1b", "\u00a0"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var value string
		for range random.IntN(6) {
			value += pieces[random.IntN(len(pieces))]
		}
		must(t, SetEnv(home, "A", value))
		must(t, Set(home, Setting{"agent.instructions", strings.ReplaceAll(value, "${", "$${")}))
		if c := load(t, home); c.Agent.Instructions != value || c.source.dotenv["A"] != value {
			t.Fatalf("saved %q, got %q and %q", value, c.Agent.Instructions, c.source.dotenv["A"])
		}
	}
	must(t, SetEnv(home, "A", "1"))
	must(t, SetEnv(home, "C", "3"))
	if got := content(t, envPath(home)); got != "A=1 # note\r\nB=2\r\nC=3\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestSetModesAndLinks(t *testing.T) {
	home := filepath.Join(newHome(t, "", ""), "new")
	target := filepath.Join(t.TempDir(), "dotfile")
	must(t, SetEnv(home, "A", "1"))
	must(t, os.WriteFile(target, nil, 0o644))
	must(t, os.Symlink(target, Path(home)))
	must(t, Set(home, Setting{"tools.offer", "all"}))
	for path, want := range map[string]os.FileMode{home: 0o700, envPath(home): 0o600, target: 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	if !strings.Contains(content(t, target), "offer") {
		t.Error("Set replaced the link")
	}
}

// Each call opens the lock anew, so goroutines contend for it as processes do.
func TestSetAtOnce(t *testing.T) {
	home := newHome(t, "", "")
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			if err := (Edit{Set: []Setting{{fmt.Sprintf("models.m%d.name", i), "x"}}}).run(reflect.TypeFor[nested](), home, rewrite); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got := strings.Count(content(t, Path(home)), "name = "); got != 20 {
		t.Errorf("%d of 20 settings were kept", got)
	}
}

func TestEnvFile(t *testing.T) {
	got, err := loadEnv(newHome(t, "", "\ufeff# c\r\n\r\n export A = a$B#c # d # e\r\nB='${A} \\n'\nC=\"x\n\\\"y\\\"\" # z\nD= # none\nE=1\nE=2=="))
	must(t, err)
	if want := map[string]string{"A": "a$B#c", "B": `${A} \n`, "C": "x\n\"y\"", "D": "", "E": "2=="}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for line, part := range map[string]string{
		"hunter2": "NAME=VALUE", "K: hunter2=": "NAME=VALUE", `K="hunter2`: "never closed",
		"K='a'hunter2": "after its closing quote", "K=“hunter2”": "curly", "K=${hunter2}": "single quotes",
	} {
		home := newHome(t, "", "A=1\n"+line)
		_, err := Load(home)
		wantError(t, err, 2, part)
		wantError(t, SetEnv(home, "A", "2"), 2, part)
	}
	wantError(t, SetEnv(t.TempDir(), "K=hunter2", ""), 0, "name")
}

// nested has the shapes that Config itself doesn't use.
type nested struct {
	Models      map[string]Model `toml:"models"`
	Peripherals struct {
		Pins    []int `toml:"pins"`
		Sensors []struct {
			Bus     string `toml:"bus" default:"1"`
			Address int    `toml:"address"`
		} `toml:"sensors"`
	} `toml:"peripherals"`
}

func loadNested(t *testing.T, home string) (n nested, get func(string) (any, error), err error) {
	doc, err := parse(Path(home), content(t, Path(home)))
	must(t, err)
	d := newDecoder(home, map[string]string{"K": "hunter2"}, doc)
	v := reflect.ValueOf(&n).Elem()
	err = d.decode(v)
	return n, func(key string) (any, error) { return d.get(v, key) }, err
}

func TestNestedSections(t *testing.T) {
	home := newHome(t, "[models.'a.b']\napi_key = '${K}'\n[[peripherals.sensors]]\naddress = 0x76\n[[peripherals.sensors]]\nbus = '2'\n", "")
	root := reflect.TypeFor[nested]()
	must(t, Edit{Set: []Setting{
		{`models."a.b".provider`, "groq"}, {"models.local.provider", "ollama"}, {"peripherals.pins", "17"},
		{"peripherals.sensors.0.bus", "0"}, {"peripherals.sensors.2.address", "0x10"},
	}}.run(root, home, rewrite))
	wantError(t, Edit{Set: []Setting{{"peripherals.sensors.9.bus", "1"}}}.run(root, home, rewrite), 0, "peripherals.sensors.3")
	n, get, err := loadNested(t, home)
	must(t, err)
	must(t, n.Models["a.b"].Check())
	wantError(t, n.Models["local"].Check(), 0, "models.local.name")
	for key, want := range map[string]string{
		`models."a.b".api_key`:      `"${K}"`,
		"peripherals.sensors.1.bus": `"2"`,
		"peripherals":               `{"pins":[17],"sensors":[{"address":118,"bus":"0"},{"address":0,"bus":"2"},{"address":16,"bus":"1"}]}`,
	} {
		if got := asJSON(t, get, key); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
	for key, part := range map[string]string{"models.x.name": "no models.x", "peripherals.sensors.3": "no peripherals", "peripherals.sensors.bus": "number"} {
		_, err := get(key)
		wantError(t, err, 0, part)
	}
	_, _, err = loadNested(t, newHome(t, "[[peripherals.sensors]]\n[[peripherals.sensors]]\naddr_ess = 1", ""))
	wantError(t, err, 3, "peripherals.sensors.1.address")
}
