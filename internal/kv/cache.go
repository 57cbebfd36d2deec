// Package kv holds the keys and values of sequences in pages, and lets
// sequences that begin alike share them. A page's bytes are opaque here.
package kv

import (
	"container/list"

	"github.com/verbatim/verbatim/internal/mem"
)

// Config gives a cache its shape.
type Config struct {
	PageTokens int
	PageBytes  int
	MaxPages   int
	// Share lets a sequence reuse what others computed, even after they end.
	Share bool
}

// Cache is a tree of pages: the path from the root to a page spells the tokens
// that its contents depend on. It is not safe for concurrent use.
type Cache struct {
	Config
	root page
	// idle holds the pages that no sequence uses, the least recently used first.
	// A page falls idle before its parent, so the first is always a leaf.
	idle      list.List
	retention retention
	free      [][]byte
	used      int
	mapped    int
	peak      int
}

// New returns an empty cache, which takes memory only as pages fill.
func New(cfg Config) *Cache {
	return &Cache{Config: cfg}
}

// Pages returns how many pages hold that many tokens.
func (c *Cache) Pages(tokens int) int {
	return (tokens + c.PageTokens - 1) / c.PageTokens
}

// Bytes returns the memory that the cache has now, and the most it ever had.
func (c *Cache) Bytes() (now, peak int64) {
	return int64(c.mapped) * int64(c.PageBytes), int64(c.peak) * int64(c.PageBytes)
}

// Trim gives back to the system the memory that is not worth keeping.
func (c *Cache) Trim() { c.shrink(c.retention.pages()) }

// Close gives back all memory. Every sequence must have been released.
func (c *Cache) Close() { c.shrink(0) }

func (c *Cache) shrink(idlePages int) {
	for c.idle.Len() > idlePages {
		c.evict()
	}
	for _, data := range c.free {
		mem.Free(data)
	}
	c.mapped -= len(c.free)
	c.free = nil
}

// allocate returns memory for a page, or an error if the system has none.
// Fewer than MaxPages must be in use.
func (c *Cache) allocate() ([]byte, error) {
	if len(c.free) == 0 && (c.mapped >= c.MaxPages || c.idle.Len() > c.retention.pages()) {
		c.evict()
	}
	if last := len(c.free) - 1; last >= 0 {
		data := c.free[last]
		c.free = c.free[:last]
		return data, nil
	}
	// On the Go heap, pages would earn the collector as much again in headroom.
	data, err := mem.Alloc(c.PageBytes)
	if err != nil {
		return nil, err
	}
	c.mapped++
	c.peak = max(c.peak, c.mapped)
	return data, nil
}

func (c *Cache) evict() {
	p := c.idle.Remove(c.idle.Front()).(*page)
	c.retention.evicted(p.hash)
	c.discard(p)
}

func (c *Cache) discard(p *page) {
	p.detach()
	c.free = append(c.free, p.data)
}

func (c *Cache) hold(p *page) {
	if p.users++; p.users > 1 {
		return
	}
	c.used++
	if p.idleAt != nil {
		c.idle.Remove(p.idleAt)
		p.idleAt = nil
	}
}

// drop ends one use of p. If it was the last, p is kept for reuse or discarded.
func (c *Cache) drop(p *page, keep bool) {
	if p.users--; p.users > 0 {
		return
	}
	c.used--
	if keep && c.Share {
		p.idleAt = c.idle.PushBack(p)
	} else {
		c.discard(p)
	}
}
