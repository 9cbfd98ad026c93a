package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// creates is for programs that write to each operand.
func creates(g grammar, how writing) func(*call) {
	return func(k *call) {
		for _, w := range k.parse(g, strict).operands {
			k.write(k.part, w, how)
		}
	}
}

// changes is for destructive programs whose operands are files, after the first few.
func changes(effect string, g grammar, skip int) func(*call) {
	return func(k *call) {
		k.harm(k.name + " " + effect)
		operands := k.parse(g, loose).operands
		for _, w := range operands[min(skip, len(operands)):] {
			k.use(k.part, w, true)
		}
	}
}

// writer is the table of programs that change files or the system.
func writer(name string) func(*call) {
	switch name {
	case "mkdir":
		return creates("p v m= parents verbose mode=", making)
	case "touch":
		return creates("c no-create", making)
	case "tee":
		return (*call).tee
	case "cp":
		return func(k *call) { k.copy("r R a p v n i f L P recursive archive verbose no-clobber preserve?") }
	case "ln":
		return func(k *call) { k.copy("s v symbolic verbose") }
	case "tar":
		return (*call).tar
	case "unzip":
		return (*call).unzip
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz":
		return (*call).compress
	case "rm", "rmdir", "unlink", "shred":
		return changes("deletes files", "", 0)
	case "mv":
		return changes("removes the old name, and can overwrite", "", 0)
	case "truncate":
		return changes("cuts files short", "s= size= r< reference<", 0)
	case "chmod", "chown", "chgrp":
		return changes("changes who can use files", "", 1)
	case "kill", "pkill", "killall":
		return func(k *call) { k.harm(k.name + " signals processes") }
	case "rsync":
		return func(k *call) {
			k.harm("rsync can overwrite and delete files")
			k.mayRead(k.args)
			k.privileged = slices.ContainsFunc(k.args, func(w word) bool { return !w.mayBeOption() && strings.Contains(w.text, ":") })
		}
	case "ssh", "scp", "sftp", "ssh-add", "ssh-copy-id", "ssh-keygen", "gh", "glab", "aws", "gcloud", "az", "kubectl", "helm", "gpg":
		return func(k *call) { k.privilege(k.name + " acts with the user's credentials") }
	case "docker", "docker-compose", "podman", "apt-get", "dnf", "yum", "pacman", "apk", "snap", "brew", "service", "launchctl", "reboot",
		"shutdown", "poweroff", "halt", "umount", "modprobe", "iptables", "nft", "ufw", "useradd", "usermod", "userdel", "passwd":
		return func(k *call) { k.privilege(k.name + " can change the system") }
	}
	return nil
}

func (k *call) tee() {
	p := k.parse("a i append", strict)
	// BSD's tee takes options only before the first file.
	how := replacing
	if p.has("a append") && k.args[0].is("-a --append -ai -ia") {
		how = appending
	}
	for _, w := range p.operands {
		k.write(k.part, w, how)
	}
}

// copy classifies cp and ln, which only add if every new name is free.
func (k *call) copy(g grammar) {
	operands := k.parse(g, strict).operands
	if len(operands) < 2 {
		k.harm(k.name + " has no clear destination")
		return
	}
	sources, to := operands[:len(operands)-1], operands[len(operands)-1]
	if k.name == "cp" {
		k.reads(sources...)
	} else if !k.args[0].is("-s -sv --symbolic") {
		k.harm("a hard link lets a file be changed under another name")
	}
	dirs := k.use(&part{}, to, true)
	if len(dirs) > 1 || isStream(to.text) {
		k.harm(k.name + " has no clear destination")
	}
	into := len(dirs) == 1 && isFolder(dirs[0])
	for _, from := range sources {
		inside := word{text: to.text + "/" + filepath.Base(from.text), open: from.open || to.open}
		if from.open || among(filepath.Base(from.text), ". .. /") || strings.EqualFold(filepath.Base(from.text), ".git") {
			k.harm(k.name + " writes to names that are unknown until it runs")
		}
		if into && strings.HasSuffix(from.text, "/") {
			k.harm("some versions of cp merge a source that ends in a slash into the folder")
		}
		made := to
		if into {
			made = inside
		}
		for _, path := range k.write(k.part, made, replacing) {
			if k.name == "ln" || k.keepsLinks() {
				k.links = append(k.links, target{path: path, part: k.part})
			}
		}
	}
}

// keepsLinks reports whether cp has an option, as it must to copy a link as one.
func (k *call) keepsLinks() bool { return slices.ContainsFunc(k.args, word.mayBeOption) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (k *call) tar() {
	if bundle := k.first(); onlyOf(bundle, "ctxvzjJf") {
		// In the old style, f takes the next word wherever it stands in the bundle.
		letters := strings.ReplaceAll(bundle, "f", "") + strings.Repeat("f", strings.Count(bundle, "f"))
		k.args = append([]word{{text: "-" + letters}}, k.args[1:]...)
	} else if len(k.args) > 0 && !strings.HasPrefix(k.args[0].text, "-") {
		k.harm("the effect of these tar options is unknown")
	}
	p := k.parse("c t v z j J f= C< create list verbose gzip bzip2 xz file= exclude= directory< x! extract!", strict)
	archives := p.values("f file")
	for _, w := range archives {
		if w.open || strings.Contains(w.text, ":") {
			k.harm("tar may take the archive's name for another machine")
		}
	}
	if !p.has("c create") {
		k.reads(archives...)
		return
	}
	if archives == nil {
		k.harm("tar writes to a default device")
	}
	k.reads(p.operands...)
	for _, w := range archives {
		if !w.is("-") {
			k.write(k.part, w, replacing)
		}
	}
}

func (k *call) unzip() {
	// A further dash undoes an option, so only the plainest forms are known.
	if !among(k.first(), "-l -p -t -v") || slices.ContainsFunc(k.args[1:], word.mayBeOption) {
		k.harm("unzip can overwrite files")
		k.mayRead(k.args)
		return
	}
	k.reads(k.args[1:min(2, len(k.args))]...)
}

func (k *call) compress() {
	p := k.parse("c d t k f q v 1 2 3 4 5 6 7 8 9 stdout to-stdout decompress test keep", strict)
	if len(p.operands) == 0 || p.has("c stdout to-stdout") && k.args[0].mayBeOption() || k.first() == "-t" && len(p.options) == 1 {
		k.reads(p.operands...)
		return
	}
	changes("replaces files", "", 0)(k)
}
