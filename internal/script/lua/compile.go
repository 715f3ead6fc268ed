package lua

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// Limits on source. They bound the time and memory that compiling takes.
const (
	maxSourceBytes = 4 << 20
	maxTokens      = 200_000
	maxNesting     = 1000
	maxLocals      = 200
	maxUpvalues    = 60

	// bytesPerToken is a generous figure for the memory that compiled code takes.
	bytesPerToken = 128
)

// Program is compiled source.
type Program struct {
	// Main is the function that runs it.
	Main Value
	// Bytes estimates the memory it holds.
	Bytes int
}

type syntaxError struct {
	line    int
	message string
}

// Compile compiles source. A name that begins with @ appears in messages as the rest of it.
func (s *State) Compile(source, name string) (program Program, err error) {
	c := &compiler{globals: s.Globals, chunk: newChunk(name), stringLibrary: s.Globals.Field("string").Table(),
		variables: map[string]*variable{}, strings: map[string]Value{indexEvent: String(indexEvent)},
		withCalls: map[ast.Expr]bool{}, hoisted: map[ast.Expr]int{}}
	defer func() {
		r := recover()
		if syntax, ok := r.(syntaxError); ok {
			err = fmt.Errorf("%s:%d: %s", c.chunk.label, syntax.line, syntax.message)
		} else if r != nil {
			panic(r)
		}
	}()
	tokens := countTokens(source)
	body, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		panic(describeParseError(err, source))
	}
	main := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: body}
	// The first pass is only to learn which variables need cells.
	c.function(main, false)
	c.firstPass, c.declared = c.declared, nil
	clear(c.hoisted)
	p, _ := c.function(main, false)
	return Program{object(KindFunction, &function{proto: p}), len(source) + tokens*bytesPerToken}, nil
}

// countTokens refuses source that is too large, before the parser, which has
// no limits of its own, builds anything from it.
func countTokens(source string) int {
	if len(source) > maxSourceBytes {
		panic(syntaxError{1, fmt.Sprintf("script is longer than %d bytes", maxSourceBytes)})
	}
	scanner, lexer := parse.NewScanner(strings.NewReader(source), ""), &parse.Lexer{}
	for count := range maxTokens {
		if token, err := scanner.Scan(lexer); err != nil || token.Type == parse.EOF {
			return count
		}
	}
	panic(syntaxError{scanner.Pos.Line, fmt.Sprintf("script has more than %d tokens", maxTokens)})
}

func describeParseError(err error, source string) syntaxError {
	var parsing *parse.Error
	if !errors.As(err, &parsing) {
		return syntaxError{1, err.Error()}
	}
	if parsing.Pos.Line == parse.EOF {
		return syntaxError{strings.Count(source, "\n") + 1, parsing.Message + " near '<eof>'"}
	}
	return syntaxError{parsing.Pos.Line, fmt.Sprintf("%s near '%.80s'", parsing.Message, parsing.Token)}
}

type compiler struct {
	globals, stringLibrary *Table
	chunk                  *chunk
	variables              map[string]*variable // the innermost of each name
	strings                map[string]Value     // equal constants share their bytes, so they compare quickly
	fn                     *functionScope
	steps                  []step
	nesting                int
	withCalls              map[ast.Expr]bool // the answers of hasCall
	hoisted                map[ast.Expr]int  // the slots of what has been evaluated ahead
	// Both passes declare the same variables in the same order.
	declared, firstPass []*variable
}

type functionScope struct {
	parent   *functionScope
	proto    *proto
	active   []*variable // by slot; nil for a hidden one
	captured []*variable // by upvalue index
	breaks   *[]int      // the jumps out of the innermost loop, or nil
	hidden   int         // slots in active that the script did not declare
}

type variable struct {
	name     string
	owner    *functionScope
	slot     int
	shadowed *variable

	captured, assigned bool
	// inCell is set for one that is both. Closures copy any other.
	inCell bool
}

func fail(at ast.PositionHolder, format string, args ...any) {
	panic(syntaxError{at.Line(), fmt.Sprintf(format, args...)})
}

// nest counts a level of syntax, which is a Go call when the code runs.
func (c *compiler) nest(at ast.PositionHolder) {
	if c.nesting++; c.nesting > maxNesting {
		fail(at, "chunk has too many syntax levels")
	}
}

func (c *compiler) unnest() { c.nesting-- }

func (c *compiler) declare(at ast.PositionHolder, names ...string) []*variable {
	start := len(c.declared)
	for _, name := range names {
		v := &variable{name: name, owner: c.fn, slot: len(c.fn.active), shadowed: c.variables[name]}
		if v.slot-c.fn.hidden >= maxLocals {
			fail(at, "function has more than %d local variables", maxLocals)
		}
		if c.firstPass != nil {
			seen := c.firstPass[len(c.declared)]
			v.inCell = seen.captured && seen.assigned
		}
		c.variables[name] = v
		c.declared = append(c.declared, v)
		c.fn.active = append(c.fn.active, v)
	}
	c.fn.proto.slots = max(c.fn.proto.slots, len(c.fn.active))
	return c.declared[start:]
}

// takeSlots takes slots for the compiler's own use, and returns the first. They do not count towards maxLocals.
func (c *compiler) takeSlots(count int) int {
	c.fn.hidden += count
	c.fn.active = append(c.fn.active, make([]*variable, count)...)
	c.fn.proto.slots = max(c.fn.proto.slots, len(c.fn.active))
	return len(c.fn.active) - count
}

// closeScope frees the slots from one up.
func (c *compiler) closeScope(slot int) {
	for _, v := range slices.Backward(c.fn.active[slot:]) {
		if v == nil {
			c.fn.hidden--
		} else {
			c.variables[v.name] = v.shadowed
		}
	}
	c.fn.active = c.fn.active[:slot]
}

// place is where a running function finds a variable.
type place struct {
	index           int
	upvalue, inCell bool
}

func (c *compiler) locate(at ast.PositionHolder, v *variable) place {
	if v.owner == c.fn {
		return place{index: v.slot, inCell: v.inCell}
	}
	v.captured = true
	for i, other := range c.fn.captured {
		if other == v {
			return place{i, true, v.inCell}
		}
	}
	if len(c.fn.captured) == maxUpvalues {
		fail(at, "function has more than %d upvalues", maxUpvalues)
	}
	c.fn.captured = append(c.fn.captured, v)
	return place{len(c.fn.captured) - 1, true, v.inCell}
}

// raw returns the variable's value, or its cell if it has one.
func (p place) raw(f *frame) Value {
	if p.upvalue {
		return f.fn.upvalues[p.index]
	}
	return f.locals[p.index]
}

func (p place) assign(f *frame, v Value) {
	if p.inCell {
		*p.raw(f).cell() = v
	} else {
		f.locals[p.index] = v
	}
}

// bind declares variables whose first values are in the next free slots already.
func (c *compiler) bind(at ast.PositionHolder, names ...string) {
	for _, v := range c.declare(at, names...) {
		if slot := v.slot; v.inCell {
			c.emitStatement(func(f *frame) { f.locals[slot] = f.state.newCell(f.locals[slot]) })
		}
	}
}

// function compiles a body, and says where its maker finds what it captures.
func (c *compiler) function(e *ast.FunctionExpr, method bool) (*proto, []place) {
	p := &proto{chunk: c.chunk, vararg: e.ParList.HasVargs}
	scope := &functionScope{parent: c.fn, proto: p}
	c.fn = scope
	names := e.ParList.Names
	if method {
		names = append([]string{"self"}, names...)
	}
	p.params = len(names)
	p.body = c.collect(func() {
		c.bind(e, names...)
		c.statements(e.Stmts)
		c.emit(step{kind: stepReturn, value: constant(None)})
	})
	c.closeScope(0)
	c.fn = scope.parent
	captures := make([]place, len(scope.captured))
	for i, v := range scope.captured {
		captures[i] = c.locate(e, v)
	}
	return p, captures
}

func (fn *function) capture(f *frame, captures []place) {
	for i, p := range captures {
		fn.upvalues[i] = p.raw(f)
	}
}

func (c *compiler) site(at ast.PositionHolder, operands ...ast.Expr) *site {
	s := &site{line: at.Line(), operands: make([]operand, len(operands))}
	for i, e := range operands {
		s.operands[i] = c.describe(e)
	}
	return s
}

func (c *compiler) describe(e ast.Expr) operand {
	switch e := e.(type) {
	case *ast.IdentExpr:
		switch v := c.variables[e.Value]; {
		case v == nil:
			return operand{"global", e.Value}
		case v.owner == c.fn:
			return operand{"local", e.Value}
		}
		return operand{"upvalue", e.Value}
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return operand{"field", key.Value}
		}
		return operand{"field", "?"}
	}
	return operand{}
}
