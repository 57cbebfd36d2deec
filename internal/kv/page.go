package kv

import (
	"container/list"
	"slices"
)

// A page is a node of the cache's tree. Only a full page has children or
// more than one user, and a full page is never written again.
type page struct {
	data     []byte
	tokens   []int
	computed int    // tokens[computed:] are planned for the step in progress
	hash     uint64 // of every token from the root, once the page is full
	parent   *page
	children []*page
	users    int
	idleAt   *list.Element
}

func (p *page) attach(parent *page) {
	p.parent = parent
	parent.children = append(parent.children, p)
}

func (p *page) detach() {
	at := slices.Index(p.parent.children, p)
	p.parent.children = slices.Delete(p.parent.children, at, at+1)
}

// bestChild finds the child that has computed the most of tokens, and how many.
// coming reports that another will have more of them after this step.
func (p *page) bestChild(tokens []int) (best *page, matched int, coming bool) {
	planned := 0
	for _, child := range p.children {
		n := CommonPrefix(child.tokens, tokens)
		planned = max(planned, n)
		if n = min(n, child.computed); n > matched {
			best, matched = child, n
		}
	}
	return best, matched, planned > matched
}

// depth returns how many of tokens the pages below p have computed.
func (p *page) depth(tokens []int, pageTokens int) (n int) {
	for matched := pageTokens; matched == pageTokens; n += matched {
		p, matched, _ = p.bestChild(tokens[n:])
	}
	return n
}

// twin returns the finished sibling with the same tokens, if there is one.
func (p *page) twin() *page {
	for _, other := range p.parent.children {
		if other != p && other.computed == len(p.tokens) && slices.Equal(other.tokens, p.tokens) {
			return other
		}
	}
	return nil
}

// seal gives a full page its hash. A collision can only mislead retention.
func (p *page) seal() {
	p.hash = p.parent.hash
	for _, token := range p.tokens {
		p.hash = (p.hash + uint64(token) + 1) * 0x9E3779B97F4A7C15
		p.hash ^= p.hash >> 32
	}
}

// CommonPrefix returns how many tokens a and b begin with in common.
func CommonPrefix(a, b []int) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
