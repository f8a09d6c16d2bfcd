from spiralwatch.text.terminal import printable


def test_only_what_could_steer_a_terminal_is_escaped():
    assert printable("é 漢\x1b[2J\x00\n\u202e\ud800") == "é 漢\\x1b[2J\\x00\\n\\u202e\\ud800"
