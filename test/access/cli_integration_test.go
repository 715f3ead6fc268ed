//go:build integration

package access

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

// OpenSSL is the other side here, where the other tests have Go on both.
func TestIntegrationRedisCLIOverMutualTLS(t *testing.T) {
	server, client := testenv.NewIdentity(t, t.TempDir()), testenv.NewIdentity(t, t.TempDir())
	_, port, _ := net.SplitHostPort(startTLS(t, server, "tls-ca-cert-file", client.CertFile, "requirepass", "pw"))
	for _, step := range [][2]string{{"XADD s 1-0 f v", "1-0"}, {"--memkeys", "1 streams with"}, {"-3 COMMAND DOCS xadd", "stream"}} {
		args := []string{"-h", "127.0.0.1", "-p", port, "-a", "pw", "--tls", "--cacert", server.CertFile, "--cert", client.CertFile, "--key", client.KeyFile}
		out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "redis", "redis-cli"), append(args, strings.Fields(step[0])...)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), step[1]) {
			t.Errorf("%s: %v: %s", step[0], err, out)
		}
	}
}
