package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func runVerb(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(ctx)
	return strings.TrimSpace(out.String()), err
}

func TestGatewayTakesMintedToken(t *testing.T) {
	t.Setenv("WEIR_HTTP_TOKEN_SECRET", strings.Repeat("s", 32))
	broker, port := weirtest.Start(t, "requirepass", "pw"), strconv.Itoa(testenv.FreePort(t))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() {
		_, err := runVerb(ctx, "gateway", "--url", "redis://:pw@"+broker.Addr(), "--http-port", port)
		stopped <- err
	}()
	status := func(path string) int {
		resp, err := http.Get("http://127.0.0.1:" + port + path)
		if err != nil {
			return 0
		}
		resp.Body.Close()
		return resp.StatusCode
	}
	eventually(func() bool { return status("/readyz") == http.StatusOK })
	token, err := runVerb(ctx, "token", "--read", "a,b:*")
	if err != nil {
		t.Fatal(err)
	}
	// The password in --url is not lent to callers with no token.
	got := fmt.Sprint(status("/v1/streams/a,b:1?access_token="+token), status("/v1/streams/a?access_token="+token), status("/v1/streams/a,b:1"))
	if got != "200 403 401" {
		t.Errorf("in scope, out of scope and with no token: got %s", got)
	}
	stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestGatewayAndTokenRefuseBadFlags(t *testing.T) {
	port, secret := " --http-port "+strconv.Itoa(testenv.FreePort(t)), " --http-token-secret "+strings.Repeat("s", 32)
	for line, want := range map[string]string{
		"gateway --http-port 0":                    "must be a port",
		"gateway --tls-key-file key.pem" + port:    "needs both",
		"gateway --http-origins *" + port:          "http-origins",
		"gateway --http-token-secret short" + port: "needs 32",
		"token" + secret:                           "allow nothing",
		"token --read a":                           "set WEIR_HTTP_TOKEN_SECRET",
		"token --read a --ttl 25h" + secret:        "from 1s to 24h",
		"token --read a --http-token-secret short": "needs 32",
	} {
		if _, err := runVerb(t.Context(), strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
