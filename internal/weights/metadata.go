package weights

// Metadata is a GGUF file's keys and values. Whatever its width in the file, a value is an int, float64,
// string or bool, or an []int, []float32, []string or []bool.
// An accessor reports false for a key that is absent or holds another type.
type Metadata map[string]any

func get[T any](m Metadata, key string) (T, bool) {
	value, ok := m[key].(T)
	return value, ok
}

func (m Metadata) Int(key string) (int, bool)          { return get[int](m, key) }
func (m Metadata) String(key string) (string, bool)    { return get[string](m, key) }
func (m Metadata) Bool(key string) (bool, bool)        { return get[bool](m, key) }
func (m Metadata) Strings(key string) ([]string, bool) { return get[[]string](m, key) }
func (m Metadata) Ints(key string) ([]int, bool)       { return get[[]int](m, key) }
func (m Metadata) Floats(key string) ([]float32, bool) { return get[[]float32](m, key) }

// Float also takes a number that was written as an integer.
func (m Metadata) Float(key string) (float64, bool) {
	if n, ok := m.Int(key); ok {
		return float64(n), true
	}
	return get[float64](m, key)
}
