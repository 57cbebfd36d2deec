package kv

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

const (
	// A prompt with fewer pages is not worth its files.
	minStoredPages = 4
	// A prompt's state is kept this many pages before its end, where a later one
	// with another question is likely still to be the same.
	questionPages = 2
	// Every file counts for at least this, which keeps the folder quick to list.
	minFileCost = 256 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// ourFile matches pages and unfinished writes. Nothing else is ever deleted.
	ourFile = regexp.MustCompile(`^[0-9a-f]{64}\.kv[0-9]*$`)
)

// Store keeps a cache's pages in a folder for other processes, which may use it
// at the same time. A file is one page or one state and a checksum, named by a
// hash of all that it depends on. Only full pages are kept, and states at the end
// of one: the rest of a partial page would be left over from some other prompt.
type Store struct {
	cache     *Cache
	dir       string
	root      [sha256.Size]byte
	limit     int64
	allowance int64 // what may be written before the folder is measured again
}

// OpenStore creates dir if need be. identity names whatever besides the tokens
// decides a page's bytes, and limit bounds the folder's size.
func OpenStore(cache *Cache, dir, identity string, limit int64) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root := sha256.Sum256(fmt.Appendf(nil, "%d tokens in %d+%d bytes: %s", cache.PageTokens, cache.PageBytes, cache.StateBytes, identity))
	return &Store{cache: cache, dir: dir, root: root, limit: limit}, nil
}

// Restore lengthens s, between steps, to the longest prefix of tokens that the
// cache or else the folder has. It returns how many tokens came from the folder.
func (st *Store) Restore(s *Sequence, tokens []int) (restored int) {
	c := st.cache
	names := st.names(tokens)
	if c.StateBytes > 0 {
		return st.resume(s, tokens, names)
	}
	c.Reuse(s, tokens[:len(names)*c.PageTokens])
	if c.Room(s) < len(tokens) {
		return 0
	}
	return st.readPages(s, tokens, names)
}

func (st *Store) readPages(s *Sequence, tokens []int, names []string) (restored int) {
	c := st.cache
	for i := s.length / c.PageTokens; i < len(names) && st.has(names[i]); i++ {
		c.cut(s, i)
		if c.extendPages(s, tokens[i*c.PageTokens:][:c.PageTokens]) != nil || !st.read(names[i], s.data[i]) {
			c.commitPages(s, 0)
			break
		}
		c.commitPages(s, c.PageTokens)
		restored += c.PageTokens
	}
	return restored
}

// resume is Restore for a sequence with a state. It also chooses where Save keeps
// that: near the end of tokens, and where they part from those of earlier runs.
func (st *Store) resume(s *Sequence, tokens []int, names []string) (restored int) {
	c := st.cache
	c.Reuse(s, tokens)
	known := 0
	for known < len(names) && st.has(names[known]) {
		known++
	}
	for n := known; n*c.PageTokens > s.length && c.Room(s) >= len(tokens); n-- {
		name := stateName(names[n-1])
		if !st.has(name) {
			continue
		}
		restored = st.readPages(s, tokens, names[:n])
		if s.length != n*c.PageTokens || !c.provide(&s.state) || !st.read(name, s.state) {
			c.abandon(s)
			restored = 0
			break
		}
		s.furthest = s.length
		c.takeSnapshot(s) // So that the rest of a batch need not read it again.
		_ = os.Chtimes(filepath.Join(st.dir, name), time.Time{}, time.Now())
	}
	s.goal, s.stops = nil, nil
	if len(names) >= minStoredPages {
		s.stops = []int{(len(names) - questionPages) * c.PageTokens}
	}
	if known >= minStoredPages {
		s.stops = append(s.stops, known*c.PageTokens)
	}
	return restored
}

// Save keeps what is worth it of a long prompt. It follows each step that s takes through that.
func (st *Store) Save(s *Sequence, prompt []int) error {
	// A state that has been further holds something of what followed there.
	if slices.Contains(s.stops, s.length) && s.furthest == s.length {
		names := st.names(prompt[:s.length])
		return st.keep(stateName(names[len(names)-1]), s.state, 0, time.Now())
	}
	if s.length < len(prompt) || len(prompt) < minStoredPages*st.cache.PageTokens {
		return nil
	}
	now := time.Now()
	for i, name := range st.names(prompt) {
		// A page is of no use without those before it, so the last looks the oldest.
		if err := st.keep(name, s.data[i], i, now.Add(-time.Duration(i)*time.Microsecond)); err != nil {
			return err
		}
	}
	return nil
}

// keep writes a file or marks it as used, if it fits beside that many others like it.
func (st *Store) keep(name string, data []byte, others int, used time.Time) error {
	cost := max(int64(len(data))+crc32.Size, minFileCost)
	slack := max(st.limit/8, cost)
	path := filepath.Join(st.dir, name)
	if int64(others)*cost+slack > st.limit || os.Chtimes(path, used, used) == nil {
		return nil
	}
	if st.allowance < cost {
		if err := st.prune(st.limit - slack); err != nil {
			return err
		}
		st.allowance = slack
	}
	st.allowance -= cost
	return writeFile(path, data, used)
}

func (st *Store) has(name string) bool {
	_, err := os.Stat(filepath.Join(st.dir, name))
	return err == nil
}

// read reports whether the file is intact. If not, it goes, so that Save writes it afresh.
func (st *Store) read(name string, data []byte) (intact bool) {
	file, err := os.Open(filepath.Join(st.dir, name))
	if err != nil {
		return false
	}
	sum := make([]byte, crc32.Size)
	if _, err = io.ReadFull(file, data); err == nil {
		_, err = io.ReadFull(file, sum)
	}
	file.Close()
	if intact = err == nil && bytes.Equal(sum, checksum(name, data)); !intact {
		os.Remove(file.Name())
	}
	return intact
}

// stateName names the state at the end of a page.
func stateName(page string) string { return fmt.Sprintf("%x.kv", sha256.Sum256([]byte(page))) }

// names returns the file name of each full page of tokens.
func (st *Store) names(tokens []int) []string {
	names := make([]string, len(tokens)/st.cache.PageTokens)
	hash := st.root
	var input []byte
	for i := range names {
		input = append(input[:0], hash[:]...)
		for _, token := range tokens[i*st.cache.PageTokens:][:st.cache.PageTokens] {
			input = binary.LittleEndian.AppendUint32(input, uint32(token))
		}
		hash = sha256.Sum256(input)
		names[i] = hex.EncodeToString(hash[:]) + ".kv"
	}
	return names
}

// prune deletes the least recently used files until the rest fit in size.
func (st *Store) prune(size int64) error {
	entries, err := os.ReadDir(st.dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && ourFile.MatchString(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if size -= max(file.Size(), minFileCost); size >= 0 {
			continue
		}
		if err := os.Remove(filepath.Join(st.dir, file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// checksum covers the name too, so that a file is good under no other.
func checksum(name string, data []byte) []byte {
	sum := crc32.Update(crc32.Checksum([]byte(name), castagnoli), castagnoli, data)
	return binary.LittleEndian.AppendUint32(nil, sum)
}

// writeFile does not sync: the checksum finds what a crash has torn.
func writeFile(path string, data []byte, used time.Time) error {
	dir, name := filepath.Split(path)
	file, err := os.CreateTemp(filepath.Clean(dir), name)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if _, err = file.Write(data); err == nil {
		_, err = file.Write(checksum(name, data))
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Chtimes(file.Name(), used, used)
	}
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
