package hub

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/checkpoint"
)

// Find returns the path of the snapshot's model, or of its GGUF variant, if the cache has it. S may be nil.
// The Python client can cache single files. Doubt then names what the commit has too, or may have,
// and would change the output.
func (s *Snapshot) Find(variant string) (path, doubt string) {
	if s == nil {
		return "", ""
	}
	if variant != "" {
		parts, err := PickGGUF(s.Files, variant)
		if err != nil || !s.hasAll(parts) {
			return "", ""
		}
		if !s.listed && !strings.EqualFold(variantOf(parts[0]), variant) && !strings.EqualFold(stem(parts[0]), stem(variant)) {
			doubt = "a better match for " + variant + " than " + parts[0]
		}
		return s.Path(parts[0]), doubt
	}
	settings, err := checkpoint.SettingsFiles(s.Files)
	settings = slices.DeleteFunc(settings, func(name string) bool {
		_, err := os.Lstat(s.Path(name)) // a link to a lost blob would fail to open
		return errors.Is(err, fs.ErrNotExist) && slices.Contains(checkpoint.OptionalFiles, name)
	})
	if err != nil || !s.hasAll(settings) {
		return "", ""
	}
	if shards, err := checkpoint.WeightFiles(s.Path(""), settings); err != nil || !s.hasAll(shards) {
		return "", ""
	}
	return s.Path(""), strings.Join(s.Unsettled(), " or ")
}

// Unsettled names the optional settings files that are not cached, and that the commit is not known to lack.
func (s *Snapshot) Unsettled() (names []string) {
	for _, name := range checkpoint.OptionalFiles {
		if !s.Has(name) && !s.Lacks(name) {
			names = append(names, name)
		}
	}
	return names
}

func (s *Snapshot) hasAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !s.Has(name) })
}
