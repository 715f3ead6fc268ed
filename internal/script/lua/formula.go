package lua

import "github.com/yuin/gopher-lua/ast"

// formula is arithmetic on variables and constants, on bare floats. It has no
// effects and raises no errors: if a variable is not a number it gives NaN, and
// the expression that it stands for is then evaluated in full.
type formula func(f *frame) float64

// term is an operand of a formula.
type term struct {
	slot     int // of a local variable, or negative
	formula  formula
	constant float64
}

func (t *term) get(f *frame) float64 {
	if t.slot >= 0 {
		return f.locals[t.slot].floatOrNaN()
	}
	if t.formula == nil {
		return t.constant
	}
	return t.formula.run(f)
}

// run is there for the same reason as computation.run.
func (m formula) run(f *frame) float64 { return m(f) }

// formula returns nil unless e is one. The expression must have been compiled
// already, which checks how deeply it nests.
func (c *compiler) formula(e ast.Expr) formula {
	sum, ok := e.(*ast.ArithmeticOpExpr)
	if !ok || sum.Operator == "^" {
		return nil
	}
	left, right := c.term(sum.Lhs), c.term(sum.Rhs)
	switch {
	case left == nil || right == nil:
		return nil
	case left.slot >= 0 && right.slot < 0 && right.formula == nil:
		return withConstant(sum.Operator, left.slot, right.constant)
	}
	return (&terms{*left, *right}).combine(sum.Operator)
}

func (c *compiler) term(e ast.Expr) *term {
	if slot, ok := c.hoisted[e]; ok {
		return &term{slot: slot}
	}
	if v, known := c.constant(e); known && v.isNumber() {
		return &term{slot: -1, constant: v.Float()}
	}
	if name, ok := e.(*ast.IdentExpr); ok && c.variables[name.Value] != nil {
		return c.locate(e, c.variables[name.Value]).term()
	}
	if inner := c.formula(e); inner != nil {
		return &term{slot: -1, formula: inner}
	}
	return nil
}

//go:noinline
func (p place) term() *term {
	switch {
	case p.inCell:
		return &term{slot: -1, formula: func(f *frame) float64 { return p.raw(f).cell().floatOrNaN() }}
	case p.upvalue:
		return &term{slot: -1, formula: func(f *frame) float64 { return f.fn.upvalues[p.index].floatOrNaN() }}
	}
	return &term{slot: p.index}
}

// withConstant is the commonest formula, which then needs no test of what its terms are.
//
//go:noinline
func withConstant(operator string, slot int, n float64) formula {
	switch operator {
	case "+":
		return func(f *frame) float64 { return f.locals[slot].floatOrNaN() + n }
	case "-":
		return func(f *frame) float64 { return f.locals[slot].floatOrNaN() - n }
	case "*":
		return func(f *frame) float64 { return f.locals[slot].floatOrNaN() * n }
	case "/":
		return func(f *frame) float64 { return f.locals[slot].floatOrNaN() / n }
	}
	return func(f *frame) float64 { return modulo(f.locals[slot].floatOrNaN(), n) }
}

type terms struct{ left, right term }

//go:noinline
func (t *terms) combine(operator string) formula {
	switch operator {
	case "+":
		return func(f *frame) float64 { return t.left.get(f) + t.right.get(f) }
	case "-":
		return func(f *frame) float64 { return t.left.get(f) - t.right.get(f) }
	case "*":
		return func(f *frame) float64 { return t.left.get(f) * t.right.get(f) }
	case "/":
		return func(f *frame) float64 { return t.left.get(f) / t.right.get(f) }
	}
	return func(f *frame) float64 { return modulo(t.left.get(f), t.right.get(f)) }
}

// signs is a set of the signs that a number can have.
type signs uint8

const (
	negative signs = 1 << iota
	zero
	positive
)

// trueSigns has the signs of a - b for which each comparison of a and b is true.
var trueSigns = map[string]signs{
	"<": negative, "<=": negative | zero, "==": zero, "~=": negative | positive, ">=": zero | positive, ">": positive,
}

// difference returns a comparison's left side less its right, or nil. Two
// variables that are tested for equality are not often numbers.
func (c *compiler) difference(e *ast.RelationalOpExpr) formula {
	_, leftIsName := e.Lhs.(*ast.IdentExpr)
	if _, rightIsName := e.Rhs.(*ast.IdentExpr); leftIsName && rightIsName && isEquality(e) {
		return nil
	}
	if right, _ := c.constant(e.Rhs); right == Number(0) {
		if left := c.formula(e.Lhs); left != nil {
			return left
		}
	}
	return c.formula(&ast.ArithmeticOpExpr{Operator: "-", Lhs: e.Lhs, Rhs: e.Rhs})
}

func isEquality(e *ast.RelationalOpExpr) bool { return e.Operator == "==" || e.Operator == "~=" }
