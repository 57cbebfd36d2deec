package hub

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// fileSet holds files by their identity on disk, so that symbolic and hard links to one file count once.
type fileSet struct {
	bySize   map[int64][]fs.FileInfo
	bytes    int64
	modified time.Time // of the newest
}

func (s *fileSet) has(file fs.FileInfo) bool {
	return slices.ContainsFunc(s.bySize[file.Size()], func(other fs.FileInfo) bool { return os.SameFile(file, other) })
}

func (s *fileSet) add(file fs.FileInfo) {
	if !file.Mode().IsRegular() || s.has(file) {
		return
	}
	if s.bySize == nil {
		s.bySize = map[int64][]fs.FileInfo{}
	}
	s.bySize[file.Size()] = append(s.bySize[file.Size()], file)
	s.bytes += file.Size()
	if file.ModTime().After(s.modified) {
		s.modified = file.ModTime()
	}
}

// addAll adds the files that the names in a folder lead to.
func (s *fileSet) addAll(folder string, names []string) {
	for _, name := range names {
		if file, err := os.Stat(filepath.Join(folder, name)); err == nil {
			s.add(file)
		}
	}
}
