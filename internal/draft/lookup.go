package draft

// initialRates are the chances that text which repeats its last 1, 2, 3... tokens from
// an earlier place repeats the next one too.
var initialRates = [...]acceptanceRate{0.15, 0.3, 0.45, 0.55, 0.65, 0.7, 0.75, 0.8, 0.85, 0.85, 0.9, 0.93}

// Lookup is prompt lookup, or n-gram speculation: it guesses that a sequence goes on as it did where its latest tokens
// last appeared. It learns from every token, drafted or not, so it takes no rows to find out that a text does not
// repeat. The zero value is ready to use.
type Lookup struct {
	seen    int // how many tokens it has learnt from
	source  int // the position of the token that is expected next
	matched int // how many tokens before source equal the latest ones
	rates   [len(initialRates)]acceptanceRate
}

// Guess returns at most limit tokens to follow tokens, which must extend those of the last call. Each is worth its
// price, and together they are worth that of a draft.
func (l *Lookup) Guess(tokens []int, limit int, price Price) (guesses []int) {
	l.catchUp(tokens)
	chance := 1.0
	profit := -price.PerDraft
	for i := 0; i < limit && l.matched > 0; i++ {
		chance *= float64(*l.rate(l.matched + i))
		if chance < price.PerToken {
			break
		}
		profit += float64(chance) - price.PerToken
		at := l.source + i
		if at < len(tokens) {
			guesses = append(guesses, tokens[at])
		} else { // The repeat has run into its own continuation.
			guesses = append(guesses, guesses[at-len(tokens)])
		}
	}
	if profit < 0 {
		return nil
	}
	return guesses
}

// rate returns the acceptance rate after a match of some length.
func (l *Lookup) rate(matched int) *acceptanceRate { return &l.rates[min(matched, len(l.rates))-1] }

// catchUp learns from the tokens that are new since the last call, and finds the match for the last of them.
func (l *Lookup) catchUp(tokens []int) {
	if l.seen == 0 {
		l.rates = initialRates
		l.seen = len(tokens) - 1
	}
	for l.seen < len(tokens) {
		right := l.matched > 0 && tokens[l.source] == tokens[l.seen]
		if l.matched > 0 {
			l.rate(l.matched).update(right)
		}
		l.seen++
		if right {
			l.source++
			l.matched++
		} else {
			l.search(tokens[:l.seen])
		}
	}
}

// search finds the longest match for the end of tokens, and the latest of equals.
// It needs no index: attention reads far more for each position.
func (l *Lookup) search(tokens []int) {
	const longest = len(initialRates)
	last := len(tokens) - 1
	l.matched = 0
	for end := last - 1; end >= 0 && l.matched < longest; end-- {
		n := 0
		for n <= end && n < longest && tokens[end-n] == tokens[last-n] {
			n++
		}
		if n > l.matched {
			l.source = end + 1
			l.matched = n
		}
	}
}
