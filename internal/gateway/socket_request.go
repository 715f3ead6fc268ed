package gateway

import (
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const maxRefBytes = 255

// socketRequest is a message from a WebSocket's client. A member that is left
// out, or null, is nil.
type socketRequest struct {
	op, ref                           string
	stream, channel, pattern, message *string // any bytes, written as a field's value is
	after, idempotencyKey             *string
	fields                            gjson.Result
}

// parseSocketRequest returns the ref even with an error, if it can be found,
// so that the client learns which request failed.
func parseSocketRequest(message string) (r socketRequest, err error) {
	if err = r.read(message); err != nil {
		r.ref = gjson.Get(message, "ref").Str
	}
	switch {
	case len(r.ref) > maxRefBytes:
		return socketRequest{}, badRequest("ref takes at most %d bytes", maxRefBytes)
	case !utf8.ValidString(r.ref):
		r.ref = ""
	}
	return r, err
}

func (r *socketRequest) read(message string) error {
	object, err := parseJSON(message)
	if err != nil {
		return err
	}
	if !object.IsObject() {
		return badRequest("want a JSON object")
	}
	for name, value := range object.ForEach {
		if err := r.set(name.Str, value); err != nil {
			return err
		}
	}
	return nil
}

func (r *socketRequest) set(name string, value gjson.Result) (err error) {
	switch name {
	case "op", "ref", "after", "idempotencyKey":
		if value.Type != gjson.String && value.Type != gjson.Null {
			return badRequest("%s must be a string", name)
		}
	}
	switch name {
	case "op":
		r.op = value.Str
	case "ref":
		r.ref = value.Str
	case "fields":
		r.fields = value
	case "stream":
		r.stream, err = optionalText(value)
	case "channel":
		r.channel, err = optionalText(value)
	case "pattern":
		r.pattern, err = optionalText(value)
	case "message":
		r.message, err = optionalText(value)
	case "after":
		r.after, err = optionalText(value)
	case "idempotencyKey":
		r.idempotencyKey, err = optionalText(value)
	default:
		return badRequest("unknown member %.100q", name)
	}
	return err
}

func optionalText(value gjson.Result) (text *string, err error) {
	if value.Type != gjson.Null {
		text = new(string)
		*text, err = parseText(value)
	}
	return text, err
}

// shape names the op and the members that came with it, so that a member the
// op would ignore is an error.
func (r *socketRequest) shape() string {
	shape := r.op
	for _, member := range []struct {
		name    string
		present bool
	}{
		{"stream", r.stream != nil}, {"channel", r.channel != nil}, {"pattern", r.pattern != nil}, {"after", r.after != nil},
		{"fields", r.fields.Exists()}, {"idempotencyKey", r.idempotencyKey != nil}, {"message", r.message != nil},
	} {
		if member.present {
			shape += " " + member.name
		}
	}
	return shape
}
