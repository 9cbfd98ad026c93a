package git

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// A setting is one line of git's config.
type setting struct {
	key, value string
	// own says that it comes from the repository, where a confined command may
	// have written it.
	own bool
}

type config []setting

func (r repo) config(ctx context.Context) (config, error) {
	out, err := r.query(ctx, "config", "--list", "--show-scope", "--null")
	if err != nil {
		return nil, err
	}
	if len(out) >= maxOutput {
		return nil, errors.New("git's config is over 10 MiB, which is too large to check")
	}
	var cfg config
	for fields := strings.Split(out, "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, hasValue := strings.Cut(fields[1], "\n")
		if !hasValue {
			value = "true"
		}
		cfg = append(cfg, setting{key, value, !oneOf(fields[0], "system global command")})
	}
	return cfg, nil
}

func (c config) get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// parts splits a key such as remote.origin.url. The middle may be empty.
func (s setting) parts() (section, name, variable string) {
	section, rest, _ := strings.Cut(s.key, ".")
	dot := strings.LastIndexByte(rest, '.')
	return section, rest[:max(dot, 0)], rest[dot+1:]
}

// harmless reports whether a setting is known not to make a push or pull run a
// program, read a file or go elsewhere. Git gains settings, so any other is suspect.
func (s setting) harmless() bool {
	section, name, variable := s.parts()
	switch section {
	case "user", "author", "committer", "color", "advice", "alias", "pager", "log", "status", "commit", "tag", "init", "index",
		"pull", "push", "rebase", "rerere", "pack", "feature", "gui", "blame", "grep", "column", "format", "github", "gitflow":
		return true
	case "core": // the last four are overridden on every run
		return oneOf(variable, `repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks
			autocrlf eol safecrlf whitespace worktree sparsecheckout sparsecheckoutcone untrackedcache excludesfile quotepath
			sharedrepository compression longpaths commentchar abbrev hookspath fsmonitor editor pager`)
	case "remote":
		if variable == "fetch" { // any other place could be a local branch
			_, to, _ := strings.Cut(s.value, ":")
			return to == "" || strings.HasPrefix(to, "refs/remotes/")
		}
		return oneOf(variable, "url pushurl pushdefault push tagopt prune promisor partialclonefilter gh-resolved")
	case "branch":
		return variable != "mergeoptions"
	case "submodule":
		return oneOf(variable, "url active branch recurse ignore")
	case "extensions":
		return oneOf(variable, "worktreeconfig objectformat refstorage relativeworktrees")
	case "merge", "diff":
		return name == "" && variable != "external"
	case "fetch", "gc", "maintenance", "lfs", "gpg", "http":
		return oneOf(variable, "prune auto autodetach strategy repositoryformatversion access locksverify format postbuffer version")
	}
	return false
}

func oneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
