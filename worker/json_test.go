package worker

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type Embedded struct{ Inner, Shadowed int }

// varied has a field for each rule in which JSON decoders tend to differ.
type varied struct {
	*Embedded
	Shadowed string
	ID       int64  `json:"id"`
	Quoted   uint8  `json:"quoted,string"`
	Snake    string `json:"snake_case"`
	Skipped  int    `json:"-"`
	Float    float32
	Number   json.Number
	QNumber  json.Number `json:",string"`
	Numbers  map[int]*json.Number
	Raw      json.RawMessage
	Any      any
	Bytes    []byte
	Array    [2]byte
	List     []varied
	Time     time.Time
	Duration time.Duration
	Big      *big.Int
	Addrs    map[netip.Addr]bool
}

func FuzzDefaultCodecDecodesAsEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, `{} {}`, `{"id":1,}`, " {\"ID\":1,\"id\":2,\"unknown\":[{}]}\r\n", `{"id":1.0}`, `{"id":"1"}`,
		`{"id":9223372036854775808}`, `{"quoted":"7"}`, `{"quoted":7}`, `{"quoted":"null"}`, `{"snakecase":"a","SNAKE_CASE":"b"}`,
		`{"inner":1,"shadowed":"s","Skipped":1,"-":2}`, "{\"shadowed\":\"\xff\\ud800\\u0000\"}", `{"float":1e39}`,
		`{"number":1e400,"numbers":{"1":2.50,"2":null,"3":"4"}}`, `{"number":"x"}`, `{"number":null}`, `{"qnumber":"1.5"}`, `{"qnumber":1.5}`,
		`{"raw": [ 1 ],"any":{"a":[1,null,"b"],"a":{}}}`, `{"raw":null}`, `{"any":1e999}`,
		`{"bytes":"YQ\n==","array":[1,2,3]}`, `{"bytes":[1],"array":[]}`, `{"list":[{"id":1}],"list":[{"float":2},null]}`,
		`{"time":"2030-01-31T09:00:00.5+01:00","duration":1500}`, `{"time":"2030-01-31T9:00:00,5Z"}`,
		`{"big":123456789012345678901234567890,"addrs":{"::1":true}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		var got, want varied
		wantErr := json.Unmarshal([]byte(payload), &want)
		err := Topic[varied]{}.codec().Decode(Fields{{payloadField, payload}}, &got)
		if wantErr != nil && strings.Contains(wantErr.Error(), "unquoted value into json.Number") {
			return // the one difference: such a field takes a bare number too
		}
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v, %v\nwant %+v, %v", payload, got, err, want, wantErr)
		}
	})
}
