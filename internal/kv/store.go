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
	// Every file counts for at least this, which keeps the folder quick to list.
	minFileCost = 256 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// ourFile matches pages and unfinished writes. Nothing else is ever deleted.
	ourFile = regexp.MustCompile(`^[0-9a-f]{64}\.kv[0-9]*$`)
)

// Store keeps a cache's pages in a folder for other processes, which may use it
// at the same time. A file is one page and a checksum, named by a hash of all
// that the page depends on. Only full pages are kept: the rest of a partial one
// would be left over from some other prompt.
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
	root := sha256.Sum256(fmt.Appendf(nil, "%d tokens in %d bytes: %s", cache.PageTokens, cache.PageBytes, identity))
	return &Store{cache: cache, dir: dir, root: root, limit: limit}, nil
}

// Restore lengthens s, between steps, by the pages of tokens that the cache or
// else the folder has. It returns how many tokens came from the folder.
func (st *Store) Restore(s *Sequence, tokens []int) (restored int) {
	c := st.cache
	names := st.names(tokens)
	c.Reuse(s, tokens[:len(names)*c.PageTokens])
	if c.Room(s) < len(tokens) {
		return 0
	}
	for i := s.length / c.PageTokens; i < len(names); i++ {
		file, err := os.Open(filepath.Join(st.dir, names[i]))
		if err != nil {
			break
		}
		c.cut(s, i)
		intact := c.Extend(s, tokens[i*c.PageTokens:][:c.PageTokens]) == nil && readPage(file, names[i], s.data[i])
		file.Close()
		if !intact {
			c.Commit(s, 0)
			os.Remove(file.Name()) // So that Save writes it afresh.
			break
		}
		c.Commit(s, c.PageTokens)
		restored += c.PageTokens
	}
	return restored
}

// Save keeps the full pages of prompt, which s begins with, if it is long.
func (st *Store) Save(s *Sequence, prompt []int) error {
	names := st.names(prompt)
	if len(names) < minStoredPages {
		return nil
	}
	cost := max(int64(st.cache.PageBytes)+crc32.Size, minFileCost)
	slack := max(st.limit/8, cost)
	now := time.Now()
	for i := 0; i < len(names) && int64(i)*cost+slack <= st.limit; i++ {
		// A page is of no use without those before it, so the last looks the oldest.
		path, used := filepath.Join(st.dir, names[i]), now.Add(-time.Duration(i)*time.Microsecond)
		if os.Chtimes(path, used, used) == nil {
			continue
		}
		if st.allowance < cost {
			if err := st.prune(st.limit - slack); err != nil {
				return err
			}
			st.allowance = slack
		}
		st.allowance -= cost
		if err := writePage(path, s.data[i], used); err != nil {
			return err
		}
	}
	return nil
}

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

func readPage(file io.Reader, name string, data []byte) (intact bool) {
	if _, err := io.ReadFull(file, data); err != nil {
		return false
	}
	sum := make([]byte, crc32.Size)
	_, err := io.ReadFull(file, sum)
	return err == nil && bytes.Equal(sum, checksum(name, data))
}

// writePage does not sync: the checksum finds what a crash has torn.
func writePage(path string, data []byte, used time.Time) error {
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
