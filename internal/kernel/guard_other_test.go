//go:build !unix

package kernel

import "testing"

func guarded(_ *testing.T, size int) []byte { return Resize([]byte(nil), size) }
