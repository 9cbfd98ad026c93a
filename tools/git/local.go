package git

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/limpet/limpet/tools"
)

// An operation is one git command that stays within the repository.
type operation struct {
	access tools.Access
	reason string
	// words are the command as a person would type it, for rules and prompts.
	words []string
	// args, if set, run in place of words.
	args    []string
	paths   []string
	message string // the command's input
	silence string // what no output means
}

// list drops the empty words.
func list(words ...string) []string {
	var kept []string
	for _, word := range words {
		if word != "" {
			kept = append(kept, word)
		}
	}
	return kept
}

func flag(on bool, name string) string {
	if on {
		return name
	}
	return ""
}

// skipSubmodules keeps git out of submodules, whose configs name programs too.
const skipSubmodules = "--ignore-submodules=dirty"

func localOperation(a args) (operation, error) {
	op := operation{access: tools.Read, paths: a.Paths}
	switch a.Operation {
	case "status":
		op.words = list("status")
		op.args = list("status", "--short", "--branch", skipSubmodules)
	case "diff":
		op.words = list("diff", flag(a.Cached, "--cached"), a.Branch)
		op.args = list("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", skipSubmodules, flag(a.Cached, "--cached"), a.Branch, "--")
		op.silence = "No differences."
	case "log":
		const most = 1000
		if a.Limit < 0 || a.Limit > most {
			return op, fmt.Errorf("limit must be from 1 to %d", most)
		}
		op.words = list("log", a.Branch)
		op.args = list("log", "--no-color", "--date=short", "--format=%h %ad %an:%d %s", "-n", strconv.Itoa(cmp.Or(a.Limit, 20)), a.Branch, "--")
		op.silence = "No commits."
	case "add":
		if len(a.Paths) == 0 {
			return op, errors.New(`add needs paths; ["."] adds everything`)
		}
		op.access, op.reason = tools.Write, "git add stages changes"
		if a.Force {
			op.access, op.reason = tools.Destructive, "force stages ignored files, which may hold secrets"
		}
		op.words = list("add", flag(a.Force, "--force"))
		op.silence = "Staged."
	case "commit":
		if strings.TrimSpace(a.Message) == "" {
			return op, errors.New("commit needs a message")
		}
		op.access, op.reason = tools.Write, "git commit adds a commit"
		op.words, op.args, op.message = list("commit"), list("commit", "--file=-"), a.Message
	case "branch":
		return branch(a)
	case "checkout":
		return checkout(a)
	case "stash":
		return stash(a)
	default:
		return op, fmt.Errorf("unknown operation %q", a.Operation)
	}
	return op, nil
}

func branch(a args) (operation, error) {
	op := operation{access: tools.Write}
	switch {
	case a.Action == "list" || (a.Action == "" && a.Branch == ""):
		return operation{
			access: tools.Read, words: list("branch", "--list"), silence: "No branches.",
			args: list("for-each-ref", "--format=%(HEAD) %(refname:short) %(objectname:short) %(upstream:short) %(upstream:track)", "refs/heads", "refs/remotes"),
		}, nil
	case a.Action != "create" && a.Action != "delete":
		return op, errors.New("branch needs an action: list, create or delete")
	case a.Branch == "":
		return op, fmt.Errorf("name the branch to %s", a.Action)
	case a.Action == "create":
		op.words, op.reason = list("branch", flag(a.Force, "--force"), a.Branch), "git branch adds a branch"
	case a.Force:
		op.words = list("branch", "-D", a.Branch)
	default:
		op.words, op.reason = list("branch", "-d", a.Branch), "git branch -d deletes only a merged branch"
	}
	if a.Force {
		op.access, op.reason = tools.Destructive, "force can lose the branch's commits"
	}
	return op, nil
}

func checkout(a args) (operation, error) {
	create := a.Action == "create"
	op := operation{access: tools.Write, reason: "git checkout switches branch and keeps changes", paths: a.Paths}
	switch {
	case a.Action != "" && !create:
		return op, errors.New("checkout's only action is create; leave it out to switch branch")
	case create && (a.Branch == "" || len(a.Paths) > 0):
		return op, errors.New("checkout with create needs a branch and no paths")
	case a.Branch == "" && len(a.Paths) == 0:
		return op, errors.New("checkout needs a branch to switch to, or paths to restore")
	case a.Force || len(a.Paths) > 0:
		op.access, op.reason = tools.Destructive, "this checkout discards uncommitted changes"
	}
	op.words = list("checkout", flag(a.Force, "--force"), flag(create, "-b"), a.Branch)
	// Without "--", a branch that doesn't exist would be taken for a path to discard.
	op.args = list("checkout", cmp.Or(flag(a.Force, "--force"), "--no-overwrite-ignore"), flag(create, "-b"), a.Branch, "--")
	return op, nil
}

func stash(a args) (operation, error) {
	action := cmp.Or(a.Action, "push")
	if action == "save" {
		action = "push"
	}
	op := operation{access: tools.Write, reason: "git stash moves changes and keeps them", words: list("stash", action)}
	if len(a.Paths) > 0 && action != "push" {
		return op, fmt.Errorf("stash %s takes no paths; leave them out", action)
	}
	switch action {
	case "push":
		op.words = append(op.words, list(flag(a.Message != "", "--message="+a.Message))...)
		op.paths = a.Paths
	case "pop", "apply":
	case "list":
		op.access, op.reason, op.silence = tools.Read, "", "No stashes."
	case "drop", "clear":
		op.access, op.reason = tools.Destructive, "git stash "+action+" discards stashed changes"
	default:
		return op, errors.New("stash's action is one of push, pop, apply, list, drop and clear")
	}
	return op, nil
}
