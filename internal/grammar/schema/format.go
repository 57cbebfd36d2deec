package schema

import (
	"strings"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// A format is the everyday part of what its standard allows.
type format struct {
	pattern   string
	maxLength int32
}

const (
	year     = `([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])`
	fourth   = `(0[48]|[2468][048]|[13579][26])`
	monthDay = `((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`
	date     = `(` + year + `-` + monthDay + `|(\d\d` + fourth + `|` + fourth + `00)-02-29)`
	hour     = `([01]\d|2[0-3]):[0-5]\d`
	clock    = hour + `:[0-5]\d(\.\d{1,9})?(Z|[+-]` + hour + `)`

	amount   = `\d{1,6}`
	timeSpan = `T(` + amount + `H(` + amount + `M(` + amount + `S)?)?|` + amount + `M(` + amount + `S)?|` + amount + `S)`
	dateSpan = `(` + amount + `Y(` + amount + `M(` + amount + `D)?)?|` + amount + `M(` + amount + `D)?|` + amount + `D)`

	word      = `[A-Za-z0-9]+(-[A-Za-z0-9]+)*`
	label     = `[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?`
	mailbox   = `[\w%+'-]+`
	octet     = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4      = octet + `(\.` + octet + `){3}`
	urlChar   = `([\w.~!$&'()*+,;=:@/-]|%[[:xdigit:]]{2})`
	queryChar = `(` + urlChar + `|\?)`
	uri       = `[a-z][a-z0-9+.-]*://((` + word + `\.)*[A-Za-z](-?[A-Za-z0-9])*|` + ipv4 + `)(:[1-5]?\d{1,4})?` +
		`(/` + urlChar + `*)?(\?` + queryChar + `*)?(#` + queryChar + `*)?`
)

var ipv6 = strings.ReplaceAll(`(G:){7}G|(G:){1,7}:|(G:){1,6}:G|(G:){1,5}(:G){1,2}|(G:){1,4}(:G){1,3}|`+
	`(G:){1,3}(:G){1,4}|(G:){1,2}(:G){1,5}|G:(:G){1,6}|:((:G){1,7}|:)`, "G", `[[:xdigit:]]{1,4}`)

func uuid(version, variant string) format {
	pattern := `H{8}-H{4}-` + version + `H{3}-` + variant + `H{3}-H{12}`
	return format{strings.ReplaceAll(pattern, "H", `[[:xdigit:]]`), dfa.Unlimited}
}

var formats = map[string]format{
	"date":      {date, dfa.Unlimited},
	"time":      {clock, dfa.Unlimited},
	"date-time": {date + `T` + clock, dfa.Unlimited},
	"duration":  {`P(` + dateSpan + `(` + timeSpan + `)?|` + timeSpan + `|` + amount + `W)`, dfa.Unlimited},
	// One limit on the whole address keeps both the mailbox and each label within theirs.
	"email":    {mailbox + `(\.` + mailbox + `)*@(` + word + `\.)+[A-Za-z]{2,}`, 64},
	"hostname": {label + `(\.` + label + `)*`, 253},
	"ipv4":     {ipv4, dfa.Unlimited},
	"ipv6":     {ipv6, dfa.Unlimited},
	"uri":      {uri, dfa.Unlimited},
	"uuid":     uuid("H", "H"),
	"uuid1":    uuid("1", "[89abAB]"),
	"uuid3":    uuid("3", "[89abAB]"),
	"uuid4":    uuid("4", "[89abAB]"),
	"uuid5":    uuid("5", "[89abAB]"),
	"uuid6":    uuid("6", "[89abAB]"),
	"uuid7":    uuid("7", "[89abAB]"),
	"uuid8":    uuid("8", "[89abAB]"),
}

// freeFormats allow any string. The numeric ones appear beside type lists.
var freeFormats = []string{"password", "binary", "path", "int32", "int64", "float", "double"}
