package generate

// The reasons for which an output ends.
const (
	// FinishStop is an end token or a stop string.
	FinishStop = "stop"
	// FinishLength is the limit on new tokens, or a full context.
	FinishLength = "length"
)

// Chunk is one token of a stream.
type Chunk struct {
	// Token is nil only if the request generates nothing.
	Token *Token
	// Text is valid UTF-8, and the pieces join to Result.Text. It lags behind the
	// tokens while they end in part of a character or of a stop string.
	Text string
	// Result is set on the last chunk.
	Result *Result
}

// Token is a token at one position.
type Token struct {
	ID int
	// Bytes is the token's spelling, which may be part of a character.
	Bytes []byte
	// Logprob is the natural log of the probability that the model gave it,
	// before any penalty, ban, temperature or filter.
	Logprob float32
	// Top holds the likeliest tokens at this position, best first, if asked for.
	Top []Token
}

// Result is a finished request.
type Result struct {
	Resolved
	// Text holds no end token and no stop string.
	Text string
	// FinishReason is FinishStop or FinishLength.
	FinishReason string
	// Tokens is every token generated, with the end token or the stop string's.
	Tokens []Token
	// PromptTokens is set by Settings.PromptLogprobs. The first has no logprob.
	PromptTokens []Token
	// ContextFull reports that the context ended the output before MaxNewTokens.
	ContextFull bool
}
