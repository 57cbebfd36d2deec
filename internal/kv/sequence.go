package kv

// Sequence is one sequence's path through a cache. The zero value is empty.
type Sequence struct {
	pages  []*page
	data   [][]byte
	length int
}

// Len returns how many positions have their keys and values.
func (s *Sequence) Len() int { return s.length }

// Pages returns the memory of each page, from position 0.
func (s *Sequence) Pages() [][]byte { return s.data }

// Room returns the length that s could grow to without taking from another.
func (c *Cache) Room(s *Sequence) int {
	return (len(s.pages) + c.MaxPages - c.used) * c.PageTokens
}

// Reuse lengthens s by as much of tokens as the cache has. tokens begins with
// what s already holds. It reports whether more of them are being computed for
// another sequence in this step, in which case it pays to wait and ask again.
func (c *Cache) Reuse(s *Sequence, tokens []int) (coming bool) {
	for c.Share && s.length < len(tokens) {
		full := s.length / c.PageTokens
		start := full * c.PageTokens
		source, matched, coming := c.parent(s, full).bestChild(tokens[start:])
		if coming || start+matched <= s.length {
			return coming
		}
		c.cut(s, full)
		if matched == c.PageTokens {
			c.push(s, source)
			s.length += matched
			continue
		}
		// Allocating may evict source, but that leaves its bytes as they are.
		if c.used < c.MaxPages && c.pushBlank(s) == nil {
			p := s.pages[full]
			copy(p.data, source.data)
			p.tokens, p.computed = append(p.tokens, tokens[start:start+matched]...), matched
			s.length += matched
		}
		break
	}
	return false
}

// Extend makes room for the tokens that s runs in this step, which Room must
// allow. Commit or Release follows. It fails if the system has no more memory.
func (c *Cache) Extend(s *Sequence, tokens []int) error {
	for i, token := range tokens {
		index := (s.length + i) / c.PageTokens
		if index == len(s.pages) {
			if err := c.pushBlank(s); err != nil {
				return err
			}
		}
		s.pages[index].tokens = append(s.pages[index].tokens, token)
	}
	return nil
}

// Commit keeps the first n of the tokens given to Extend, which are now
// computed, and forgets the rest.
func (c *Cache) Commit(s *Sequence, n int) {
	first, length := s.length/c.PageTokens, s.length+n
	c.cut(s, c.Pages(length))
	s.length = length
	for i := first; i < len(s.pages); i++ {
		p := s.pages[i]
		p.computed = min(length-i*c.PageTokens, c.PageTokens)
		p.tokens = p.tokens[:p.computed]
		if c.Share && p.computed == c.PageTokens {
			c.publish(s, i)
		}
	}
}

// Release empties s. What it computed stays reusable until the memory is needed.
func (c *Cache) Release(s *Sequence) {
	c.Commit(s, 0)
	c.retention.longest = max(c.retention.longest, len(s.pages))
	for i := len(s.pages) - 1; i >= 0; i-- {
		c.drop(s.pages[i], true)
	}
	*s = Sequence{}
}

// publish takes note of a page that has just filled. If the tree has the same
// page already, s moves to that one, so that no two paths spell one prefix.
func (c *Cache) publish(s *Sequence, i int) {
	p := s.pages[i]
	twin := p.twin()
	if twin == nil {
		p.seal()
		c.retention.computed(p.hash)
		return
	}
	for _, child := range p.children {
		child.attach(twin)
	}
	c.drop(p, false)
	c.hold(twin)
	s.pages[i], s.data[i] = twin, twin.data
}

func (c *Cache) parent(s *Sequence, index int) *page {
	if index == 0 {
		return &c.root
	}
	return s.pages[index-1]
}

func (c *Cache) push(s *Sequence, p *page) {
	c.hold(p)
	s.pages, s.data = append(s.pages, p), append(s.data, p.data)
}

func (c *Cache) pushBlank(s *Sequence) error {
	data, err := c.allocate()
	if err != nil {
		return err
	}
	p := &page{data: data, tokens: make([]int, 0, c.PageTokens)}
	p.attach(c.parent(s, len(s.pages)))
	c.push(s, p)
	return nil
}

// cut discards the pages of s after the first n. None of them may be full yet.
func (c *Cache) cut(s *Sequence, n int) {
	for _, p := range s.pages[n:] {
		c.drop(p, false)
	}
	s.pages, s.data = s.pages[:n], s.data[:n]
	s.length = min(s.length, n*c.PageTokens)
}
