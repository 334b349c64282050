// Package terms turns source text and queries into search terms.
//
// A word is a run of letters, digits and underscores. It gives a term for each of
// its parts, lower-cased and stemmed, and one for the whole if it has several:
// "ServeHTTPHeaders" gives "serv", "http", "header" and "servehttpheaders".
// Numbers, single letters and very long words give none.
package terms

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxWord = 80

// Of returns the terms of a text, in order, with repeats.
func Of(text string) []string {
	var all []string
	for rest := []byte(text); len(rest) > 0; {
		var word []byte
		word, rest = NextWord(rest)
		all = AppendWord(all, string(word))
	}
	return all
}

// asciiClass says of each byte that is a character by itself whether it is in words.
var asciiClass = func() (classes [256]class) {
	for c := range rune(utf8.RuneSelf) {
		classes[c] = classOf(c)
	}
	return classes
}()

type class uint8

const (
	inWords class = iota + 1
	betweenWords
)

func classOf(r rune) class {
	if r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
		return inWords
	}
	return betweenWords
}

// NextWord returns the first word of text, empty if there is none, and what follows it.
func NextWord(text []byte) (word, rest []byte) {
	start := skip(text, 0, betweenWords)
	end := skip(text, start, inWords)
	return text[start:end], text[end:]
}

// skip returns the end of the run, from i, of characters of a class.
func skip(text []byte, i int, of class) int {
	for {
		for i < len(text) && asciiClass[text[i]] == of {
			i++
		}
		if i == len(text) || text[i] < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRune(text[i:])
		if classOf(r) != of {
			return i
		}
		i += size
	}
}

// Searchable reports whether a word can give any term.
func Searchable(word []byte) bool {
	return len(word) > 1 && len(word) <= maxWord && (word[0] < '0' || word[0] > '9')
}

// AppendWord appends the terms of one word.
func AppendWord(terms []string, word string) []string {
	if !Searchable([]byte(word)) {
		return terms
	}
	var room [8]string
	parts := appendParts(room[:0], word)
	for _, part := range parts {
		if Searchable([]byte(part)) {
			terms = append(terms, Stem(part))
		}
	}
	if len(parts) > 1 {
		terms = append(terms, strings.Join(parts, ""))
	}
	return terms
}

// Split returns the lower-cased parts of an identifier. Digits stay with the
// letters before them, and an acronym keeps its plural: "parseURLs_utf8" gives
// "parse", "urls" and "utf8".
func Split(word string) []string { return appendParts(nil, word) }

func appendParts(parts []string, word string) []string {
	start, previous := 0, '_'
	lower := lowerASCII(word)
	cut := func(end, next int) {
		if end > start {
			parts = append(parts, strings.ToLower(lower[start:end]))
		}
		start = next
	}
	for i, r := range word {
		switch {
		case r == '_':
			cut(i, i+1)
		case unicode.IsUpper(r) && (!unicode.IsUpper(previous) || startsLowerRun(word[i+utf8.RuneLen(r):])):
			cut(i, i)
		}
		previous = r
	}
	cut(len(word), len(word))
	return parts
}

// lowerASCII lower-cases what it can without moving any byte. The parts of most words then need no copies of their own.
func lowerASCII(word string) string {
	lower := []byte(word)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// startsLowerRun reports whether s begins with lower-case letters other than a lone "s".
func startsLowerRun(s string) bool {
	first, size := utf8.DecodeRuneInString(s)
	second, _ := utf8.DecodeRuneInString(s[size:])
	return unicode.IsLower(first) && (first != 's' || unicode.IsLower(second))
}

// Stem strips English inflections from a lower-case word, so that "parse",
// "parses", "parsed" and "parsing" meet, as do "validate" and "validation".
func Stem(word string) string {
	switch {
	case len(word) <= 3:
		return word
	case word == "used" || word == "using":
		return "use"
	case len(word) > 4 && strings.HasSuffix(word, "ie"):
		return word[:len(word)-2] + "y" // as its plural will be
	case len(word) > 4 && (strings.HasSuffix(word, "ies") || strings.HasSuffix(word, "ied")):
		return word[:len(word)-3] + "y"
	case strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us"):
		word = word[:len(word)-1]
	}
	for _, suffix := range []string{"ing", "ed"} {
		if stem, ok := strings.CutSuffix(word, suffix); ok && len(stem) >= 3 && strings.ContainsAny(stem, "aeiouy") && word != "embed" {
			return undouble(stem)
		}
	}
	if len(word) > 6 && (strings.HasSuffix(word, "tion") || strings.HasSuffix(word, "ssion")) {
		return word[:len(word)-3]
	}
	if len(word) > 3 {
		return strings.TrimSuffix(word, "e")
	}
	return word
}

// undouble drops the consonant that "mapped" and "running" repeat.
func undouble(stem string) string {
	n := len(stem)
	if n > 3 && stem[n-1] == stem[n-2] && strings.IndexByte("bdgmnprt", stem[n-1]) >= 0 {
		return stem[:n-1]
	}
	return stem
}
