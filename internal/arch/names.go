package arch

import "fmt"

// tensor picks a tensor's name: transformers', or GGUF's.
func (c *config) tensor(transformers, gguf string) string {
	if c.isGGUF() {
		return gguf
	}
	return transformers
}

// layerNames returns a function like tensor for one layer, given transformers' name for the list of layers.
func (c *config) layerNames(list string, layer int) func(transformers, gguf string) string {
	return func(transformers, gguf string) string {
		return fmt.Sprintf("%s.%d.%s", c.tensor(list, "blk"), layer, c.tensor(transformers, gguf))
	}
}

func (c *config) bias(name string) Presence {
	switch {
	case c.isGGUF():
		return Optional
	case c.flag(name, false):
		return Required
	}
	return Absent
}

// head describes the output matrix. As in transformers, one that is stored is used even if it is called tied.
func (c *config) head(embedding Linear, tiedByDefault bool) Linear {
	head := Linear{Name: c.tensor("lm_head", "output"), Rows: embedding.Rows, Columns: embedding.Columns}
	nested := head
	nested.Name = "language_model.lm_head"
	head.Optional = c.isGGUF() || c.flag(c.either("tie_embedding", "tie_word_embeddings"), tiedByDefault)
	return head.or(nested)
}
