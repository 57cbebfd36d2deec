package weights

import (
	"fmt"
	"os"
	"strings"

	"github.com/edsrzf/mmap-go"

	"github.com/verbatim/verbatim/internal/mem"
)

func mapFile(path string) (mmap.MMap, error) {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, fmt.Errorf("%s: the file is missing; download it", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s: the file is empty; download it again", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: mapping into memory: %w", path, err)
	}
	mem.AdviseHugePages(data)
	return data, nil
}

// LFSPointer starts the stub that git leaves in place of a large file when Git LFS is not installed.
const LFSPointer = "version https://git-lfs"

// lookalikes are what people end up with in place of weights, by first bytes.
var lookalikes = []struct{ start, advice string }{
	{LFSPointer, "it is a Git LFS pointer; run `git lfs pull` in its folder"},
	{"<!doctype", "it is a web page; download the file itself"},
	{"<html", "it is a web page; download the file itself"},
	{"PK\x03\x04", "it is a zip archive or a PyTorch file; convert it to safetensors"},
	{"\x80\x02", "it is a PyTorch file; convert it to safetensors"},
	{"lmgg", "it is in the old GGML format; get the model as GGUF"},
	{"tjgg", "it is in the old GGML format; get the model as GGUF"},
	{ggufMagic, "it is a GGUF file; give it a name that ends in .gguf"},
}

// wrongKind is the error for a file that does not start as format does.
func wrongKind(format string, data []byte) error {
	for _, l := range lookalikes {
		// Only HTML has no fixed case. EqualFold takes all bytes that are not UTF-8 for equal.
		start := string(data[:min(len(data), len(l.start))])
		if start == l.start || l.start[0] == '<' && strings.EqualFold(start, l.start) {
			return fmt.Errorf("not a %s file: %s", format, l.advice)
		}
	}
	if startsLikeSafetensors(data) {
		return fmt.Errorf("not a %s file: it is safetensors; name the folder that holds it and config.json", format)
	}
	return fmt.Errorf("not a %s file; check the path, or download it again", format)
}
