package words

import "strings"

var common = Set(strings.Fields(`a an as at be by do i if in is it me my no of on or so to us we
	all and any are but can did don for get had has her him his how its let may not now one our out she the too use was who why yes you
	about after also anything assist been before could does from have help here into just know like more need only other please question
	should some sorry sure than thank thanks that their them then there these they this want what when where which while will with would your`))

// Common reports whether a lower-case word is so usual in English that it says nothing of a text's subject.
func Common(word string) bool { return common[word] }
