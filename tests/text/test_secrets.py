import pytest

from spiralwatch.text.secrets import excerpt, mask_secrets

SECRET = "Zq7" * 12


@pytest.mark.parametrize(
    "shape",
    [
        "password=S",
        "DB_PASS=S",
        "export OPENAI_KEY=S",
        "SECRET_KEY_BASE: S",
        '{"api_key": "two words S"}',
        '{"password":"a\\"S"}',
        '{"body":"{\\"token\\":\\"S\\"}"}',
        '{"token":["S"]}',
        "https://x.example/y?key=S&a=1",
        "postgres://bob:p@S@db/main",
        "https://S@git.example/a",
        "Authorization: Basic S",
        "-H 'X-Auth: 1' bearer S",
        "Cookie: a=b; sid=S",
        "tool --access-token S",
        "aws configure set aws_secret_access_key S",
        "curl -u bob:S",
        "mysql -u root -pS",
        "docker login -u bob -p S",
        "https://hooks.slack.com/services/T0/S",
        "-----BEGIN RSA PRIVATE KEY-----\nS",
        "sk-ant-S",
        "line\\nghp_S",
        "github_pat_S",
        "glpat-S",
        "xoxb-S",
        "AIzaS",
        "hf_S",
        "eyJS.S.S",
    ],
)
def test_usual_shapes_are_masked(shape):
    head, _, tail = shape.rpartition("S")
    text = head.replace("JS.S.", f"J{SECRET}.{SECRET}.") + SECRET + tail
    assert "Zq7" not in mask_secrets(text)


@pytest.mark.parametrize(
    "text",
    ["max_tokens: 50", "sort_key=name", "12 passed", "https://a.example:8080/x", "task-1234567890123456"],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


def test_a_secret_across_the_cut_is_still_masked():
    cut = excerpt(f"connect to postgres://bob:{SECRET}@db " + "x" * 500, 32)
    assert cut == "connect to postgres://bob:***@d…"
