package lua

import "math"

// This file holds the general form of each operator, with coercions,
// metamethods and errors. Compiled code handles the usual case itself.

const (
	maxMetaChain = 100
	indexEvent   = "__index"
)

func (s *State) metatable(v Value) *Table {
	if t := v.Table(); t != nil {
		return t.meta
	}
	if v.is(KindString) {
		return s.stringMeta
	}
	return nil
}

func (s *State) handler(v Value, event string) Value { return s.metatable(v).Field(event) }

func (s *State) eitherHandler(a, b Value, event string) Value {
	if h := s.handler(a, event); !h.IsNil() {
		return h
	}
	return s.handler(b, event)
}

// sharedHandler returns the handler of a comparison, which both sides must have.
func (s *State) sharedHandler(a, b Value, event string) Value {
	if h := s.handler(a, event); rawEqual(h, s.handler(b, event)) {
		return h
	}
	return Nil
}

// typeError blames v, which is the current site's nth operand.
func (s *State) typeError(action string, v Value, nth int) {
	if at := s.frame.site; at != nil && nth < len(at.operands) && at.operands[nth].role != "" {
		s.Failf("attempt to %s %s '%s' (a %v value)", action, at.operands[nth].role, at.operands[nth].name, v.Kind())
	}
	s.Failf("attempt to %s a %v value", action, v.Kind())
}

func (s *State) index(v, key Value) Value {
	for hop := range maxMetaChain {
		s.Poll()
		t, meta, h := v.Table(), s.metatable(v), Nil
		if t != nil {
			if found := t.Get(key); !found.IsNil() {
				return found
			}
		}
		if meta != nil {
			h = s.indexMember.rawGet(meta)
		}
		switch {
		case h.is(KindFunction):
			return s.callMeta(h, v, key)
		case !h.IsNil():
			v = h
		case t != nil:
			return Nil
		default:
			s.typeError("index", v, hop)
		}
	}
	s.Fail("loop in gettable")
	return Nil
}

func (s *State) setIndex(v, key, value Value) {
	for hop := range maxMetaChain {
		s.Poll()
		t, h := v.Table(), Nil
		if t == nil || t.meta != nil && t.Get(key).IsNil() {
			h = s.handler(v, "__newindex")
		}
		switch {
		case h.is(KindFunction):
			s.callMeta(h, v, key, value)
			return
		case !h.IsNil():
			v = h
		case t != nil:
			if problem := t.refuses(key); problem != "" {
				s.Fail(problem)
			}
			s.store(t, key, value)
			return
		default:
			s.typeError("index", v, hop)
		}
	}
	s.Fail("loop in settable")
}

// arithmetic is a numeric operator, by its symbol.
type arithmetic byte

const negation arithmetic = '~'

var arithmeticEvents = [...]string{'+': "__add", '-': "__sub", '*': "__mul", '/': "__div", '%': "__mod", '^': "__pow", negation: "__unm"}

// basic applies an operator other than ^ and negation.
func (op arithmetic) basic(a, b float64) float64 {
	switch op {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a / b
	}
	return modulo(a, b)
}

func modulo(a, b float64) float64 {
	// The conversion stops Go from fusing the steps, which would round differently.
	return a - float64(math.Floor(a/b)*b)
}

func (op arithmetic) apply(a, b float64) float64 {
	switch op {
	case negation:
		return -a
	case '^':
		return power(a, b)
	}
	return op.basic(a, b)
}

// power is exact for powers of ten, where math.Pow can be off in the last digit.
func power(base, exponent float64) float64 {
	if base == 10 && exponent == math.Trunc(exponent) && math.Abs(exponent) < 32 {
		return math.Pow10(int(exponent))
	}
	return math.Pow(base, exponent)
}

func (s *State) arithmetic(op arithmetic, a, b Value) Value {
	s.Poll()
	x, aIsNumber := a.ToNumber()
	y, bIsNumber := b.ToNumber()
	if aIsNumber && bIsNumber {
		return Number(op.apply(x, y))
	}
	h := s.eitherHandler(a, b, arithmeticEvents[op])
	if h.IsNil() {
		if aIsNumber {
			s.typeError("perform arithmetic on", b, 1)
		}
		s.typeError("perform arithmetic on", a, 0)
	}
	return s.callMeta(h, a, b)
}

func (s *State) equal(a, b Value) bool {
	s.Poll()
	if rawEqual(a, b) {
		return true
	}
	if !a.is(KindTable) || !b.is(KindTable) {
		return false
	}
	h := s.sharedHandler(a, b, "__eq")
	return !h.IsNil() && s.callMeta(h, a, b).Truthy()
}

// less is a < b, or a <= b.
func (s *State) less(a, b Value, orEqual bool) bool {
	s.Poll()
	switch kind := a.Kind(); {
	case kind != b.Kind():
		s.Failf("attempt to compare %v with %v", kind, b.Kind())
	case kind == KindNumber:
		return a.Float() < b.Float() || orEqual && a.Float() == b.Float()
	case kind == KindString:
		return a.Str() < b.Str() || orEqual && a.Str() == b.Str()
	}
	if h := s.sharedHandler(a, b, "__le"); orEqual && !h.IsNil() {
		return s.callMeta(h, a, b).Truthy()
	}
	h := s.sharedHandler(a, b, "__lt")
	if h.IsNil() {
		s.Failf("attempt to compare two %v values", a.Kind())
	}
	if orEqual {
		return !s.callMeta(h, b, a).Truthy()
	}
	return s.callMeta(h, a, b).Truthy()
}

func isText(v Value) bool { return v.isNumber() || v.is(KindString) }

// concat joins the parts from the right, and overwrites them as it goes.
func (s *State) concat(parts []Value) Value {
	for len(parts) > 1 {
		last := len(parts) - 1
		from := len(parts)
		for from > 0 && isText(parts[from-1]) {
			from--
		}
		if from < last {
			parts[from] = s.join(parts[from:], "")
			parts = parts[:from+1]
			continue
		}
		a, b := parts[last-1], parts[last]
		h := s.eitherHandler(a, b, "__concat")
		if h.IsNil() {
			if isText(a) {
				s.typeError("concatenate", b, last)
			}
			s.typeError("concatenate", a, last-1)
		}
		parts[last-1] = s.callMeta(h, a, b)
		parts = parts[:last]
	}
	return parts[0]
}

// join concatenates strings and numbers with one allocation.
func (s *State) join(parts []Value, separator string) Value {
	size := 0
	for _, part := range parts {
		if part.isNumber() {
			size += maxNumberBytes + len(separator)
		} else {
			size += part.length() + len(separator)
		}
	}
	buf, skip := s.startJoin(parts, size)
	for i := skip; i < len(parts); i++ {
		if i > 0 && separator != "" {
			buf = append(buf, separator...)
		}
		if part := parts[i]; part.isNumber() {
			buf = AppendNumber(buf, part.Float(), Precision)
		} else {
			buf = append(buf, part.Str()...)
		}
	}
	if size >= longStringBytes && size <= s.limits.MemoryBytes/auditsPerLimit { // since it stays in memory
		s.growing = buf
	}
	return ownString(buf)
}

const longStringBytes = 256

// startJoin returns room for a join of the given size, and how many parts it
// holds already. A string that is being added to, as in s = s .. x, is given room
// to spare, so that the loop takes linear time. Its earlier values are prefixes
// of the same bytes, which do not change.
func (s *State) startJoin(parts []Value, size int) (buf []byte, joined int) {
	switch {
	case size < longStringBytes || len(s.growing) == 0 || parts[0] != ownString(s.growing):
		return s.newBytes(size)[:0], 0
	case size <= cap(s.growing):
		return s.growing, 1
	}
	spare := min(size/4, s.limits.MemoryBytes/256)
	return s.newBytes(size + spare)[:0], 0
}
