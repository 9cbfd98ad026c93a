package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/testenv"
)

// puppet returns a folder with puppet.gguf and its puppet.Modelfile: a tiny
// model that reads notes.txt after any message, and then says "Done.". It
// proves a wire format, and nothing about judgement.
func puppet(t *testing.T) string {
	dir := os.Getenv("LIMPET_TEST_MODEL")
	if dir == "" {
		t.Skip("needs a test model: set LIMPET_TEST_MODEL")
	}
	return dir
}

func freePort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}

// serve starts a server, and waits until it answers at url.
func serve(t *testing.T, server *exec.Cmd, url string) {
	var log bytes.Buffer
	server.Stdout, server.Stderr, server.SysProcAttr = &log, &log, &syscall.SysProcAttr{Setpgid: true}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = server.Wait(); close(ended) }()
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		if <-ended; t.Failed() {
			t.Log(log.String())
		}
	})
	for {
		if resp, err := http.Get(url); err == nil {
			if resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return
			}
		}
		select {
		case <-ended:
			t.Fatal("the server ended")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func startLlamaCpp(t *testing.T) string {
	model, port := filepath.Join(puppet(t), "puppet.gguf"), freePort(t)
	url := "http://127.0.0.1:" + port
	serve(t, exec.Command(testenv.Program(t, "llama-server"), "-m", model, "--host", "127.0.0.1", "--port", port, "-c", "16384", "-t", "1", "-np", "1"), url+"/health")
	return url
}

func startOllama(t *testing.T) string {
	dir, host := puppet(t), "127.0.0.1:"+freePort(t)
	program := testenv.Program(t, "ollama")
	server, create := exec.Command(program, "serve"), exec.Command(program, "create", "puppet", "-f", filepath.Join(dir, "puppet.Modelfile"))
	server.Env = []string{"HOME=" + t.TempDir(), "OLLAMA_HOST=" + host, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=16384"}
	create.Env = server.Env
	serve(t, server, "http://"+host)
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return "http://" + host
}

func TestToolTurnOnRealServers(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{"llama.cpp": startLlamaCpp, "ollama": startOllama} {
		t.Run(name, func(t *testing.T) {
			url := start(t)
			for _, provider := range []string{"compatible", "openai", "ollama"} {
				u := newUser(t)
				u.write("notes.txt", "Water the tomatoes.\n")
				u.write(filepath.Join(u.home, "config.toml"), fmt.Sprintf(
					"[model]\nprovider = %q\nname = \"puppet\"\nbase_url = \"%s/v1\"\napi_key = \"none\"\ncontext_tokens = 16384\n", provider, url))
				for range 2 {
					result := u.ask(0, "--autonomy", "low", "-c", "c", "What is in my notes?")
					equal(t, provider+" calls", states(result.Calls), "file_read:done")
					equal(t, provider+" reply", result.Text, "Done.")
				}
			}
		})
	}
}
