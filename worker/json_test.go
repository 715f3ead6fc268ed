package worker

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// FuzzJSONCodec checks the codec against json.Unmarshal and json.Marshal, and
// that no payload leaves anything in a decoder for the next to find.
func FuzzJSONCodec(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `7`, "\t{\"a\":[1,\"<é>\"]}\r\n", `1 2`, `{}{}`, `{} x`, `{"a":`, `tru`, `1e999`, "\"\xff\"", "\v1",
		`"` + strings.Repeat("x", maxPooledBytes) + `"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, first string) {
		for _, payload := range []string{first, "3", first, `{"b":null}`} {
			var got, want any
			err := jsonCodec[any]{}.Decode(Fields{{payloadField, payload}}, &got)
			if wantErr := json.Unmarshal([]byte(payload), &want); fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("%.40q: the error is %v, want %v", payload, err, wantErr)
			}
			if err != nil {
				continue
			}
			entry, err := jsonCodec[any]{}.Encode(got)
			data, _ := json.Marshal(want)
			if !reflect.DeepEqual(got, want) || err != nil || !reflect.DeepEqual(entry, Fields{{payloadField, string(data)}}) {
				t.Fatalf("%.40q became %.40v, then %.40q, %v", payload, got, entry, err)
			}
		}
	})
}
