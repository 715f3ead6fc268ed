// Package fields has what clients of the protocol do with the names and values of
// a stream entry. It is generic so that package worker can declare its own,
// public type. It keeps no state.
package fields

// Field is one name and value. Both can hold any bytes.
type Field = struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Append appends names and values in turn, as commands take them.
func Append[F ~Field](args []string, entry []F) []string {
	for _, f := range entry {
		args = append(args, Field(f).Name, Field(f).Value)
	}
	return args
}

// Bytes returns the length of all names and values.
func Bytes[F ~Field](entry []F) int {
	n := 0
	for _, f := range entry {
		n += len(Field(f).Name) + len(Field(f).Value)
	}
	return n
}
