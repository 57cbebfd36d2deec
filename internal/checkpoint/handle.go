package checkpoint

// Handle lets a public type hold a Checkpoint without showing any of it: the type embeds a Handle,
// and Of gets the Checkpoint back.
type Handle struct{ held *Checkpoint }

// Handle wraps c.
func (c *Checkpoint) Handle() Handle { return Handle{c} }

func (h Handle) checkpoint() *Checkpoint { return h.held }

// Of returns the Checkpoint of a model that is not nil.
func Of(model interface{ checkpoint() *Checkpoint }) *Checkpoint { return model.checkpoint() }
