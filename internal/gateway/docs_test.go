package gateway_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/weir/weir/internal/gateway"
)

// docsBlocks returns the code blocks of one language in docs/http.md.
func docsBlocks(t *testing.T, language string) (blocks []string) {
	page, err := os.ReadFile("../../docs/http.md")
	must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("docs/http.md has no %s block", language)
	}
	return blocks
}

func TestDocsTranscript(t *testing.T) {
	t.Parallel()
	r := newRig(t, startWeir(t))
	curl := regexp.MustCompile(`^\$ curl -s '?localhost:8379([^ ']+)'?(?: -d '(.*)')?$`)
	for exchange := range slices.Chunk(strings.Split(strings.TrimSpace(docsBlocks(t, "console")[0]), "\n"), 2) {
		parts, method := curl.FindStringSubmatch(exchange[0]), "GET "
		if parts[2] != "" {
			method = "POST "
		}
		like(t, r.call(method+parts[1], parts[2]), "20… "+strings.ReplaceAll(exchange[1], "1700000000000", "…"))
	}
}

func TestOpenAPI(t *testing.T) {
	t.Parallel()
	spec, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	must(t, err)
	must(t, spec.Validate(t.Context()))
	operation := func(line string) *openapi3.Operation {
		method, path, _ := strings.Cut(line, " ")
		if item := spec.Paths.Value(path); item != nil && item.GetOperation(method) != nil {
			return item.GetOperation(method)
		}
		t.Fatalf("%s is not described", line)
		return nil
	}
	for line, params := range gateway.Operations() {
		var described []string
		for _, p := range operation(line).Parameters {
			if p.Value.In == "query" {
				described = append(described, p.Value.Name)
			}
		}
		if !slices.Equal(described, params) {
			t.Errorf("%s takes %v, but is described with %v", line, params, described)
		}
	}

	r := newRig(t, startWeir(t))
	for _, c := range []struct {
		line, query, body string
		status            int
	}{
		{"POST /v1/streams/{key}", "", `{"a":1}`, http.StatusCreated},
		{"POST /v1/streams/{key}", "", `[{"a":{"$base64":"/w=="}},{"a":1,"a":2}]`, http.StatusCreated},
		{"POST /v1/streams/{key}", "", `[]`, http.StatusBadRequest},
		{"GET /v1/streams/{key}", "?after=0", "", http.StatusOK},
		{"GET /v1/streams/{key}", "?after=1-1", "", http.StatusOK},
		{"POST /v1/channels/{name}", "", "hello", http.StatusOK},
		{"GET /healthz", "", "", http.StatusOK},
		{"GET /readyz", "", "", http.StatusOK},
	} {
		resp := r.send(strings.NewReplacer("{", "", "}", "").Replace(c.line)+c.query, c.body)
		var reply any
		must(t, json.NewDecoder(resp.Body).Decode(&reply))
		described := operation(c.line).Responses.Status(c.status)
		if described == nil {
			described = operation(c.line).Responses.Default()
		}
		if err := described.Value.Content.Get("application/json").Schema.Value.VisitJSON(reply); err != nil || resp.StatusCode != c.status {
			t.Errorf("%s%s: %s: %v", c.line, c.query, resp.Status, err)
		}
	}
}
