package resp

import "strconv"

// SplitLine splits an inline command, or a line of a config file, into words.
// Double quotes take \n, \r, \t, \b, \a and \xHH escapes, and single quotes
// take \'. It reports false if a quote is left open or is not followed by a
// space.
func SplitLine(line []byte) (words [][]byte, ok bool) {
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return words, true
		}
		word := []byte{}
		for len(line) > 0 && !isSpace(line[0]) {
			if line[0] != '"' && line[0] != '\'' {
				word, line = append(word, line[0]), line[1:]
				continue
			}
			if word, line, ok = unquote(word, line); !ok || len(line) > 0 && !isSpace(line[0]) {
				return nil, false
			}
		}
		words = append(words, word)
	}
}

var escapes = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'a': '\a'}

// unquote appends the quoted text that opens line to word.
func unquote(word, line []byte) (text, rest []byte, closed bool) {
	quote := line[0]
	for i := 1; i < len(line); i++ {
		c := line[i]
		if c == quote {
			return word, line[i+1:], true
		}
		if c == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == quote) {
			i++
			c = line[i]
			if escaped, ok := escapes[c]; ok {
				c = escaped
			} else if c == 'x' && i+2 < len(line) {
				if v, err := strconv.ParseUint(string(line[i+1:i+3]), 16, 8); err == nil {
					c = byte(v)
					i += 2
				}
			}
		}
		word = append(word, c)
	}
	return nil, nil, false
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
