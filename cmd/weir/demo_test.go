package main

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	temp := t.TempDir()
	demo := exec.CommandContext(t.Context(), "weir", "demo")
	demo.Env, demo.Stderr = append(os.Environ(), "TMPDIR="+temp), os.Stderr
	stdout, err := demo.StdoutPipe()
	if err != nil || demo.Start() != nil {
		t.Fatal("cannot start the demo")
	}
	var text string
	for lines := bufio.NewScanner(stdout); !strings.Contains(text, "crashed") && lines.Scan(); {
		text += lines.Text() + "\n"
	}
	addresses := regexp.MustCompile(`(?s)Dashboard: (\S+).*WEIR_URL=(\S+).*crashed`).FindStringSubmatch(text)
	if addresses == nil {
		t.Fatalf("the demo printed:\n%s", text)
	}
	page, err := http.Get(addresses[1])
	if err != nil || page.StatusCode != http.StatusOK {
		t.Fatalf("dashboard: %v, %v", page, err)
	}
	page.Body.Close()
	if !eventually(func() bool {
		letters, _ := exec.Command("weir", "dead", "list", "orders", "billing", "--url", addresses[2]).Output()
		return strings.Contains(string(letters), "max-deliveries")
	}) {
		t.Error("the poison message did not become a dead letter")
	}
	if err := demo.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := demo.Wait(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}
