package convert

import "bytes"

// vastDigits in an exponent make a quantity such as 1e999999999. A CRD admits it, and arithmetic on it never ends.
const vastDigits = 4

// spoilVastExponents returns a JSON text with a letter added to each value that ends in a vast exponent, or nil if none
// does. A name can look like that too: a string then still decodes, and a quantity does not.
// A regular expression would take longer than the decoding.
func spoilVastExponents(text []byte) (spoilt []byte) {
	copied := 0
	for at, letter := range text {
		if letter != 'e' && letter != 'E' {
			continue
		}
		if length := vastExponentLength(text[at+1:]); length > 0 && !followsLetter(text[:at]) {
			end := at + 1 + length
			spoilt, copied = append(append(spoilt, text[copied:end]...), 'x'), end
		}
	}
	if spoilt == nil {
		return nil
	}
	return append(spoilt, text[copied:]...)
}

// vastExponentLength is 0 unless the text after an "e" is a vast exponent, and then the end of a value.
func vastExponentLength(text []byte) int {
	first := 0
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		first++
	}
	end := first
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	if end-first < vastDigits {
		return 0
	}
	if rest := bytes.TrimLeft(text[end:], " \t\n\f\r"); len(rest) == 0 || bytes.IndexByte([]byte(`",}]`), rest[0]) < 0 {
		return 0
	}
	return end
}

// followsLetter holds for the digits before an "e" that are the middle of a word, as in most hashes, and so of no quantity.
func followsLetter(text []byte) bool {
	text = bytes.TrimRight(text, "0123456789")
	return len(text) > 0 && 'a' <= text[len(text)-1] && text[len(text)-1] <= 'z'
}
