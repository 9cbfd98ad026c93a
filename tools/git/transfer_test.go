package git_test

import (
	"strings"
	"testing"

	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/tools"
)

const (
	push = `{"operation":"push"}`
	pull = `{"operation":"pull"}`
)

func withRemote(t *testing.T) rig {
	t.Helper()
	r := newRig(t)
	r.sh("git init -q --bare $FAR/origin.git; git remote add origin $FAR/origin.git")
	return r
}

func TestPushAndPull(t *testing.T) {
	r := withRemote(t)
	r.sh(`for hook in pre-push post-merge pre-merge-commit pre-rebase reference-transaction; do cp $SPY .git/hooks/$hook; done
		for hook in pre-receive update post-receive reference-transaction; do cp $SPY $FAR/origin.git/hooks/$hook; done
		git config remote.origin.push +refs/heads/main:refs/heads/other`)
	r.done(push, "main -> main")
	theirs := func(name string) {
		r.sh(`cd $FAR; test -d clone || git clone -q origin.git clone; cd clone; git pull -q; echo x >` + name + `; git add .; git commit -qm theirs
			git -C ../origin.git -c core.hooksPath=/dev/null fetch -q ../clone main:main`)
	}
	mine := func(name string) {
		r.sh("echo x >" + name + "; git add .; git -c core.hooksPath=/dev/null commit -qm mine")
	}
	theirs("b")
	r.done(pull, "Fast-forward")
	theirs("c")
	mine("d")
	r.want(record.CallFailed, push, "rejected")
	r.done(pull, "Merge made")
	r.done(push, "main -> main")
	theirs("e")
	mine("f")
	r.sh("git config pull.rebase true")
	r.done(pull, "rebased")
	r.done(`{"operation":"status"}`, "main...origin/main [ahead 1]")

	r.sh("git -c core.hooksPath=/dev/null reset -q --hard HEAD~2")
	call := r.Answer(r.want(record.CallWaiting, `{"operation":"push","force":true}`, ""), record.Approved)
	if !strings.Contains(call.Output, "forced update") || r.sh("git rev-parse HEAD") != r.sh("git -C $FAR/origin.git rev-parse main") {
		t.Errorf("the forced push: %+v", call)
	}
	if r.spyRan() {
		t.Error("a hook ran")
	}
}

func TestConfigThatNamesAProgramAsks(t *testing.T) {
	r := withRemote(t)
	r.sh("cp .git/config $FAR/config")
	r.Gate.SetPolicy(tools.Policy{Allow: []string{id}})
	for _, setting := range []string{
		"core.sshCommand $SPY", "credential.helper $SPY", "remote.origin.uploadpack $SPY", "remote.origin.receivepack $SPY",
		"remote.origin.vcs x", "filter.x.smudge $SPY", "merge.x.driver $SPY", "include.path more", "core.askPass $SPY", "gpg.program $SPY",
		"remote.origin.url ext::$SPY", "remote.origin.fetch +refs/heads/main:refs/heads/other", "http.cookieFile x", "new.setting x",
	} {
		r.sh("cp $FAR/config .git/config; git config " + setting)
		key, _, _ := strings.Cut(strings.ToLower(setting), " ")
		v := r.Explain(id, pull)
		if v.Access != tools.Destructive || (!strings.Contains(v.Detail, key) && !strings.Contains(v.Detail, "helper program")) {
			t.Errorf("%s: %+v", setting, v)
		}
	}
	waiting := r.want(record.CallWaiting, push, "")
	r.sh("git config core.sshCommand $SPY")
	if call := r.Answer(waiting, record.Approved); call.State != record.CallFailed {
		t.Errorf("the config changed after the question, yet: %+v", call)
	}
	if call := r.Answer(r.want(record.CallWaiting, push, ""), record.Approved); call.State != record.CallDone || r.spyRan() {
		t.Errorf("once approved: %+v", call)
	}
}

func TestRemoteWithAWorkTreeRunsNothing(t *testing.T) {
	r := newRig(t)
	r.sh(`git clone -q . $FAR/clone; git remote add origin $FAR/clone; echo two >a; git commit -qam second; cd $FAR/clone
		git config receive.denyCurrentBranch updateInstead; git config filter.x.smudge $SPY; echo '* filter=x' >.git/info/attributes`)
	r.want(record.CallFailed, push, "checked out")
	if r.spyRan() {
		t.Error("the remote's filter ran")
	}
	r.sh("git -C $FAR/clone config hook.x.command $SPY")
	r.want(record.CallWaiting, push, "")
}

func TestClosedFoldersStayClosed(t *testing.T) {
	for name, script := range map[string]string{
		"path":       "git remote set-url origin $CLOSED/r.git",
		"file URL":   "git remote set-url origin file://$CLOSED/%72.git",
		"tilde":      "git remote set-url origin '~/.ssh/r'",
		"link":       "ln -s $CLOSED/r.git near.git; git remote set-url origin near",
		"insteadOf":  "git config url.$CLOSED/r.git.insteadOf $FAR/origin.git",
		"alternates": "echo $CLOSED/r.git/objects >$FAR/origin.git/objects/info/alternates",
		"own link":   "ln -s $CLOSED/config.toml .git/FETCH_HEAD",
	} {
		t.Run(name, func(t *testing.T) {
			r := withRemote(t)
			r.SetAutonomy(tools.High)
			r.sh("git init -q --bare $CLOSED/r.git; " + script)
			r.want(record.CallRefused, push, "closed")
			r.want(record.CallRefused, pull, "closed")
		})
	}
}

func TestNetworkRemoteIsAWriteAndHidesItsToken(t *testing.T) {
	r := newRig(t)
	r.sh("git remote add origin x; git config core.hooksPath .husky")
	for _, address := range []string{"https://me:token@example.test/r.git", "git@example.test:me/r.git", "ssh://git@example.test/r"} {
		r.sh("git remote set-url origin " + address)
		if v := r.Explain(id, push); v.Access != tools.Write || v.Confinement != "none" || strings.Contains(v.Detail, "token") {
			t.Errorf("%s: %+v", address, v)
		}
	}
}
