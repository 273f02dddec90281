package values

// A cursor moves through the text of one cell.
type cursor struct {
	text []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.text) }

// peek returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	if c.at < len(c.text) {
		return c.text[c.at]
	}
	return 0
}

func (c *cursor) take(b byte) bool {
	if c.at < len(c.text) && c.text[c.at] == b {
		c.at++
		return true
	}
	return false
}

func (c *cursor) takeText(text string) bool {
	found := len(c.text)-c.at >= len(text) && string(c.text[c.at:][:len(text)]) == text
	if found {
		c.at += len(text)
	}
	return found
}

func (c *cursor) while(accept func(byte) bool) []byte {
	start, end := c.at, c.at
	for end < len(c.text) && accept(c.text[end]) {
		end++
	}
	c.at = end
	return c.text[start:end]
}

func (c *cursor) digits() []byte  { return c.while(isDigit) }
func (c *cursor) letters() []byte { return c.while(isLetter) }

// spaces also skips the no-break spaces that some programs put before AM and PM.
func (c *cursor) spaces() {
	for !c.done() {
		switch rest := c.text[c.at:]; {
		case rest[0] == ' ':
			c.at++
		case len(rest) >= 2 && string(rest[:2]) == "\u00a0":
			c.at += 2
		case len(rest) >= 3 && string(rest[:3]) == "\u202f":
			c.at += 3
		default:
			return
		}
	}
}

// number reads up to most digits, and says how many there were.
func (c *cursor) number(most int) (n, digits int) {
	for _, b := range c.text[c.at:] {
		if digits == most || !isDigit(b) {
			break
		}
		n = n*10 + int(b-'0')
		digits++
	}
	c.at += digits
	return n, digits
}

// word returns the number that known gives the next word, and moves past it if there is one.
func (c *cursor) word(known map[string]int) (int, bool) {
	if !isLetter(c.peek()) {
		return 0, false
	}
	var buffer wordBuffer
	start := c.at
	n, ok := known[string(buffer.lower(c.letters()))]
	if !ok {
		c.at = start
	}
	return n, ok
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
