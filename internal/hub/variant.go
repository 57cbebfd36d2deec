package hub

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/weights"
)

var (
	ggufEnding = regexp.MustCompile(`(?i)(-\d{5}-of-\d{5})?\.gguf$`)
	// companion matches the GGUF files that are published beside a model and are none.
	companion = regexp.MustCompile(`(?i)mmproj|^mtp-|(^|[-_.])imatrix(_unsloth)?\.gguf$`)
	typeName  = regexp.MustCompile(`(?i)(?:^|[-._/])((?:UD-)?(?:[IT]?Q\d|B?FP?16|FP?32|MXFP4)\w*)$`)
)

// ggufModels lists the first file of each GGUF model among files, sorted. A model that is published both
// whole and split is listed once, whole.
func ggufModels(files []string) (models []string) {
	for _, file := range files {
		if !ggufEnding.MatchString(file) || companion.MatchString(path.Base(file)) {
			continue
		}
		if whole := stem(file) + path.Ext(file); slices.Contains(files, whole) {
			models = append(models, whole)
		} else if strings.HasPrefix(file[len(stem(file)):], "-00001-") {
			models = append(models, file)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}

func stem(file string) string { return ggufEnding.ReplaceAllString(file, "") }

// variantOf is the weight type in a GGUF file's name, or else that name.
func variantOf(file string) string {
	if match := typeName.FindStringSubmatch(stem(file)); match != nil {
		return match[1]
	}
	return file
}

// Variants names the GGUF models among files, as a Ref would.
func Variants(files []string) (names []string) {
	for _, model := range ggufModels(files) {
		names = append(names, variantOf(model))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PickGGUF names the parts of the one GGUF model among files that a variant means:
// a weight type in the file's name, in any letter case, or the name itself.
func PickGGUF(files []string, variant string) ([]string, error) {
	models := ggufModels(files)
	if len(models) == 0 {
		return nil, NotFound("the repository has no GGUF files; leave out :%s, or name one that has", variant)
	}
	word := regexp.QuoteMeta(stem(variant))
	var found []string
	for _, pattern := range []string{`^` + word + `$`, `(^|[-._/])` + word + `$`, `(^|[-._/])` + word + `[-./]`} {
		matches := regexp.MustCompile(`(?i)` + pattern)
		found = slices.DeleteFunc(slices.Clone(models), func(model string) bool { return !matches.MatchString(stem(model)) })
		if len(found) > 0 {
			break
		}
	}
	// Unsloth publishes UD-Q4_K_M beside Q4_K_M.
	plain := slices.DeleteFunc(slices.Clone(found), func(model string) bool { return strings.Contains(model, "UD-") })
	if len(plain) > 0 {
		found = plain
	}
	switch len(found) {
	case 0:
		return nil, NotFound("the repository has no %s file; it has %s", variant, Listing(Variants(files)))
	case 1:
		return weights.SplitParts(found[0]), nil
	}
	return nil, fmt.Errorf("several files are %s; put one of their names after the colon: %s", variant, Listing(found))
}

// Listing joins names from the hub for a one-line message.
func Listing(names []string) string { return printable(strings.Join(names, ", ")) }
