package draft

// priors are the chances that text which repeats its last 1, 2, 3... tokens from
// an earlier place repeats the next one too.
var priors = [...]odds{0.15, 0.3, 0.45, 0.55, 0.65, 0.7, 0.75, 0.8, 0.85, 0.85, 0.9, 0.93}

// Lookup guesses that a sequence goes on as it did where its latest tokens last
// appeared. It learns from every token, guessed or not, so text that does not
// repeat costs no rows to find that out. The zero value is ready to use.
type Lookup struct {
	seen    int
	source  int // the position of the token that is expected next
	matched int // how many tokens before source equal the latest ones
	chances [len(priors)]odds
}

// Guess returns at most limit tokens to follow tokens, which must extend those of
// the last call. The chance that all of them are right is at least price.
func (l *Lookup) Guess(tokens []int, limit int, price float64) (guesses []int) {
	l.follow(tokens)
	chance := 1.0
	for i := 0; i < limit && l.matched > 0; i++ {
		if chance *= float64(*l.odds(l.matched + i)); chance < price {
			break
		}
		if at := l.source + i; at < len(tokens) {
			guesses = append(guesses, tokens[at])
		} else {
			guesses = append(guesses, guesses[at-len(tokens)])
		}
	}
	return guesses
}

func (l *Lookup) odds(matched int) *odds { return &l.chances[min(matched, len(priors))-1] }

func (l *Lookup) follow(tokens []int) {
	if l.seen == 0 {
		l.chances, l.seen = priors, len(tokens)-1
	}
	for ; l.seen < len(tokens); l.seen++ {
		right := l.matched > 0 && tokens[l.source] == tokens[l.seen]
		if l.matched > 0 {
			l.odds(l.matched).learn(right)
		}
		if right {
			l.source, l.matched = l.source+1, l.matched+1
		} else {
			l.search(tokens[:l.seen+1])
		}
	}
}

// search finds the longest match for the end of tokens, and the latest of equals.
// It needs no index: attention reads far more for each position.
func (l *Lookup) search(tokens []int) {
	last := len(tokens) - 1
	l.matched = 0
	for end := last - 1; end >= 0 && l.matched < len(priors); end-- {
		n := 0
		for n <= end && n < len(priors) && tokens[end-n] == tokens[last-n] {
			n++
		}
		if n > l.matched {
			l.source, l.matched = end+1, n
		}
	}
}
