package dfa

import (
	"cmp"
	"math/big"
	"strings"
)

// MaxDigits is the most digits that a number has on either side of its point.
const MaxDigits = 20

// AnyNumber matches JSON's numbers, short enough to be finite as float64 values.
func AnyNumber(budget *Budget) (*DFA, error) {
	return Regex(budget, `-?(0|[1-9]\d{0,19})(\.\d{1,20})?([eE][+-]?\d\d?)?`)
}

// decimal is a bound, split for comparison digit by digit.
type decimal struct {
	negative        bool
	whole, fraction string // fraction has no trailing zeros
}

// roundBound rounds x up (toward 1) or down (toward -1) to a number that can be written. A nil x is
// no bound, which is a number too long to write.
func roundBound(x *big.Rat, toward int64) decimal {
	if x == nil {
		return decimal{negative: toward > 0, whole: strings.Repeat("9", MaxDigits+1)}
	}
	scaled := new(big.Int).Exp(big.NewInt(10), big.NewInt(MaxDigits), nil)
	scaled, remainder := scaled.DivMod(scaled.Mul(scaled, x.Num()), x.Denom(), new(big.Int))
	if toward > 0 && remainder.Sign() != 0 {
		scaled.Add(scaled, big.NewInt(1))
	}
	digits := strings.TrimPrefix(scaled.String(), "-")
	digits = strings.Repeat("0", max(MaxDigits+1-len(digits), 0)) + digits
	point := len(digits) - MaxDigits
	return decimal{scaled.Sign() < 0, digits[:point], strings.TrimRight(digits[point:], "0")}
}

// numeral is what matters about the start of a number.
type numeral struct {
	negative, nonzero, point bool
	digits                   int    // on the current side of the point
	order                    [2]int // of those digits against each bound's
}

func (n numeral) withDigit(digit byte, bounds [2]decimal) numeral {
	for i, bound := range bounds {
		theirs, side := byte('0'), bound.whole
		if n.point {
			side = bound.fraction
		}
		if n.digits < len(side) {
			theirs = side[n.digits]
		}
		n.order[i] = cmp.Or(n.order[i], cmp.Compare(digit, theirs))
	}
	n.digits++
	n.nonzero = n.nonzero || digit != '0'
	return n
}

func (n numeral) withPoint(bounds [2]decimal) numeral {
	for i, bound := range bounds {
		n.order[i] = cmp.Or(cmp.Compare(n.digits, len(bound.whole)), n.order[i])
	}
	n.point, n.digits = true, 0
	return n
}

func (n numeral) within(bounds [2]decimal) bool {
	if n.digits == 0 || n.negative && !n.nonzero {
		return false
	}
	if !n.point {
		n = n.withPoint(bounds)
	}
	for i, bound := range bounds {
		if n.order[i] == 0 && n.digits < len(bound.fraction) {
			n.order[i] = -1
		}
		if n.negative != bound.negative {
			n.order[i] = 1
		}
		if n.negative {
			n.order[i] = -n.order[i]
		}
	}
	return n.order[0] >= 0 && n.order[1] <= 0
}

// Range matches the numbers from lowest to highest inclusive, written with no exponent and no
// negative zero. A nil bound sets no limit.
func Range(budget *Budget, lowest, highest *big.Rat, fractions bool) (*DFA, error) {
	bounds := [2]decimal{roundBound(lowest, 1), roundBound(highest, -1)}
	return explore(budget, numeral{}, func(n numeral, edge func(lo, hi rune, to numeral)) bool {
		if n == (numeral{}) && bounds[0].negative {
			edge('-', '-', numeral{negative: true})
		}
		if fractions && n.digits > 0 && !n.point {
			edge('.', '.', n.withPoint(bounds))
		}
		leadingZero := !n.point && n.digits == 1 && !n.nonzero
		for digit := '0'; digit <= '9' && n.digits < MaxDigits && !leadingZero; digit++ {
			edge(digit, digit, n.withDigit(byte(digit), bounds))
		}
		return n.within(bounds)
	})
}
