package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/stream"
)

// Place is where a key is.
type Place struct {
	DB   int
	Name string
}

// Passage is a stretch of a batch: effects on one key, or one that has no key.
type Passage struct {
	Place
	Keyless bool
	Offset  int
	Type    Type // zero if it cannot be told
	Creates bool

	Entries []stream.Append // their fields point into the batch
	Others  int             // effects other than those and the creation of a stream
}

// Skimmer reads effects that cannot be replayed, because earlier ones are lost.
type Skimmer struct {
	ks      *Keyspace
	created map[Place]Type
}

// Skimmer returns a skimmer that takes the types of keys from the keyspace.
func (ks *Keyspace) Skimmer() *Skimmer { return &Skimmer{ks, map[Place]Type{}} }

// Skim divides a batch into passages, and changes nothing. It reports false if
// it had to stop short of the end.
func (s *Skimmer) Skim(batch []byte) (passages []Passage, whole bool) {
	for r := (codec.Reader{Buf: batch}); r.More(); {
		p := Passage{Offset: len(batch) - len(r.Buf), Keyless: true}
		switch r.Uint() {
		case opSelect:
			db := r.Uint()
			if p.Keyless, p.Place = false, (Place{int(db), r.Text()}); db >= maxDatabases {
				r.Fail()
			}
			if r.Err == nil {
				p, r = s.passage(p, r)
			}
		case opFlush:
			skip(&r, "u")
		case opSwap:
			skip(&r, "uu")
		case opSetCapture:
			skip(&r, "ussu")
		default:
			r.Fail()
		}
		if r.Err != nil {
			return passages, false
		}
		if passages = append(passages, p); p.Creates {
			s.created[p.Place] = p.Type
		}
	}
	return passages, true
}

// passage reads a key's effects. A change does not say what type it is for, so
// without a known type that fits, each is tried: the true one always fits, and
// the reading stands only if all that fit agree.
func (s *Skimmer) passage(start Passage, from codec.Reader) (p Passage, rest codec.Reader) {
	known := s.created[start.Place]
	if k := s.ks.DB(start.DB).keys.GetString(start.Name); k != nil && known == 0 {
		known = k.Type()
	}
	if known != 0 {
		if p, rest = readAs(known, start, from); rest.Err == nil {
			return p, rest
		}
	}
	rest.Fail()
	for t := TypeStream; int(t) < len(types); t++ {
		switch other, after := readAs(t, start, from); {
		case after.Err != nil:
		case rest.Err != nil:
			p, rest = other, after
		case len(after.Buf) != len(rest.Buf) || len(other.Entries) != len(p.Entries):
			rest.Fail()
			return p, rest
		case other.Type != p.Type:
			p.Type = 0
		}
	}
	return p, rest
}

// readAs reads up to the next effect that is not on this key.
func readAs(t Type, p Passage, r codec.Reader) (Passage, codec.Reader) {
	for p.Type = t; r.More(); {
		before := r
		p.Others++
		switch r.Uint() {
		case opSelect, opFlush, opSwap, opSetCapture:
			p.Others--
			return p, before
		case opCreate:
			n := r.Uint()
			if p.Type, p.Creates = Type(n), true; n == 0 || n >= uint64(len(types)) {
				r.Fail()
			} else if p.Type == TypeStream {
				p.Others--
			}
		case opChange:
			p.readChange(&r)
		case opDelete:
		case opExpiry:
			skip(&r, "u")
		case opMove, opCopy:
			skip(&r, "us")
		default:
			r.Fail()
		}
	}
	return p, r
}

func (p *Passage) readChange(r *codec.Reader) {
	if p.Type == TypeStream {
		if entry, ok := stream.Skim(r); ok {
			p.Entries, p.Others = append(p.Entries, entry), p.Others-1
		}
	} else if layout, ok := layouts[p.Type][r.Uint()]; ok {
		skip(r, layout)
	} else {
		r.Fail()
	}
}

// layouts has the fields of each change: u an integer, s a string, f a float.
var layouts = [...]map[uint64]string{
	TypeString:    {stringSet: "s", stringWrite: "us"},
	TypeList:      {listPush: "us", listDrop: "uu", listSet: "us", listInsert: "us", listRemove: "usu"},
	TypeHash:      {hashSet: "ss", hashDelete: "s"},
	TypeSet:       {hashSet: "ss", hashDelete: "s"},
	TypeSortedSet: {sortedSet: "sf", sortedDelete: "s", sortedDeleteAt: "u", sortedDeleteRange: "uu"},
}

func skip(r *codec.Reader, layout string) {
	for _, field := range layout {
		switch field {
		case 'u':
			r.Uint()
		case 's':
			r.Bytes()
		case 'f':
			r.Float()
		}
	}
}

// EndsSnapshot reports whether a frame must be the last that a Saver wrote.
func EndsSnapshot(frame []byte) bool { return len(frame) < frameBytes }
