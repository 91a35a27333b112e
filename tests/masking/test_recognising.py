"""What counts as a secret, and what must stay as it is. Every secret here is made up."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.masking import MASK, Secrets, by_name, secrets_of
from graphtrace.report.html.scope import dumps_of
from tests.support import PUBLIC_LOGS, SAMPLES

# The secret is between « and ».
IN_CODE = [
    "L['cfg']['api_key'] == '«k3y»'",
    'self.dbPassword != "«two words, and more»"',
    "cfg.get('secret') == '«open sesame»'",
    "L['api_keys'][1] == '«second»'",
    "api_key in ('«first»', '«second»') and name == 'x'",
    "'«open sesame»' == cfg['login']['password']",
    "def connect(host='db', password: str = '«hunter2»'):",
    "os.getenv('HF_TOKEN', '«fallback»')",
    "login(token='«tok-3f9a1c77»', user='me')",
    "f(password='«it\\'s \"odd\" \\\\»', x='y')",
    '{"password": "«js0n»", "user": "me"}',
    "{'Authorization': '«Basic bWU6aHVudGVyMg==»'}",
    "run(['train', '--api-key', '«abcdef»', '--lr', '0.1'])",
    "cfg['api_key'] == '«cut-sho»… (train.py:3) and mode == 'eval'",
    "note == '«sk-madeUp0123456789abcdef»'",
    "failed:\n«hf_madeUpT0ken0123456789abcd»",
    "«ghp_madeUp0123456789abcdefghij» and «AKIAMADEUP0123456789»",
    "«eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln»",
    "ran: AWS_SECRET_ACCESS_KEY=«on-a-line» g++",
    "RuntimeError: password=«hunter2»",
    "headers = {'x': 'Bearer «a1b2c3d4e5»'}",
    "https://me:«pa/ss@word»@example.com/path",
    "https://example.com/f?sv=2020&sig=«a1B2c3%2F»&page=2",
    "https://hooks.slack.com/services/«T000/B000/madeUpXXXX»",
    "https://chat.example.com/api/webhooks/«123/a1B2c3D4e5F6»",
    "curl -s -u me:«hunter2» example.com",
    "-----BEGIN RSA PRIVATE KEY-----\n«bWFkZSB1cCBtYWRlIHVwIG1hZGUgdXAg»\n«dXA=»\n-----END RSA PRIVATE KEY-----",
    "os.environ['TORCH_HUB_TOKEN_2'] = '«plain»'",
    "os.environ['TORCH_ALERT_WEBHOOK'] = '«https://example.com/x»'",
]
IN_PROSE = [
    "password=«hunter»",
    "pwd set, db_pass=«abc», retries=3",
    "Password: «hunter»",
    "API key: «abcdef»",
    "refreshed token «a1b2c3d4e5» at step 3",
    "token=«abc123» step=4",
    '{"password": "«js0n»"}',
    '{"password": «12345678»}',
    "--lr 0.1 --api-key «abcdef» --steps 3",
    "--password=«p@ss!»",
    "Authorization: Basic «bWU6aHVudGVyMg==»",
    "X-Api-Key: «abcdef»",
    "Server=db;Password=«hunter»;Port=5",
    "redis://:«12/ab»@cache:6379",
]
CODE = [
    "attn(KEY=keys.cos())",
    "attn(query=q, key=k, KEY=k2, TOKEN=tokens[0], API_KEY=load())",
    "    password=args.password,",
    "code: token=next_token if done else token",
    "f = lambda password=default: password",
    "api_key = os.environ['API_KEY']",
    "print('password: ' + word + 'x', \"api_key=\", key, \"!\")",
    "headers = {'Authorization': f'Bearer {token}'}",
    "url = f'https://{user}:{password}@host/?token={token}'",
    'def forward(self, secret: "f32[4, 8][8, 1]cpu", password: "Sym(s0)"):',
    "parser.add_argument('--api-key', help='for the service')",
    "parser.add_argument('--password', '-p')",
    "fields = ['api_key', 'learning_rate']",
    "___dict_contains('password', L['cfg'])",
    "list(dict.keys(L['cfg'])) == ['password', 'user']",
    "L['tok'].pad_token == '<pad>' and eos_token == '<|im_end|>' and PAD_TOKEN == '[PAD]'",
    "L['token'] == 'hello' and key == 'layer1.0.conv1' and LABEL_KEY == 'input_ids'",
    "num_tokens=4096, max_tokens == '1234567', token_type='a1b2c3d4', tokenizer='gpt2-xl-v1a'",
    "key_proj = self.key(x); value = self.value_proj(x); past_key_values=cache",
    '{"key": "f7kq2m4xw3j5z6a7b2c3d4e5f6g7h2i3", "cache_key": "a1b2c3d4e5f6a1b2c3d4", "triton_key": "0f1e2d3c4b5a"}',
    "hf_model_config_for_training = hf_AutoModelForCausalLM(task_specific_parameters)",
    "pip install sk-learn-extensions-pack",
    "password == '' or api_key == 'none' or secret == '<your secret>' or password_file == '/run/pw'",
    "post_grad_custom_pass='fuse2x3y4z', signature='*fp32,i32'",
    "https://example.com:8443/repo.git@main ssh://git@example.com/x http://host:80/@me",
    "https://pytorch.org/docs/hooks/register_forward_hook.html",
    "os.environ['TORCH_COMPILE_CACHE_KEY_TAG'] = 'a1b2c3d4e5'",
    "os.environ['TORCH_USE_AUTH'] = '1'",
    "os.environ['TORCH_PAD_TOKEN'] = 'pad'",
]
PROSE = [
    "saw 4096 tokens",
    "password reset, cache key a1b2c3d4e5",
    "tokens=4096 key=query token=the",
    "next_token=15496 pad_token=<pad>",
    "--max-tokens 100000",
]
REAL_TRACES = sorted([*filter(Path.is_dir, SAMPLES.iterdir()), *PUBLIC_LOGS.glob("*log*"), *PUBLIC_LOGS.glob("*ranks")])


def sides(case):
    return re.sub("[«»]", "", case), re.sub("«.*?»", MASK, case)


def knowing(text, is_prose=False):
    secrets = Secrets()
    secrets.learn(text.encode(), is_prose)
    return secrets


@pytest.mark.parametrize("case", IN_CODE)
def test_a_literal_is_masked_also_in_json_and_in_a_long_text(case):
    text, masked = sides(case)
    assert Secrets().mask_text(text) == masked
    assert Secrets().mask_text(masked) == masked
    assert Secrets(enabled=False).mask_text(text) == text
    filler = "x = y + 1\n" * 6553
    assert Secrets().mask_text(f"{filler}{text}\n") == f"{filler}{masked}\n"
    assert Secrets().found_in(json.dumps([text], ensure_ascii=False).encode())


@pytest.mark.parametrize("case", IN_PROSE)
def test_a_secret_in_a_mark_or_an_environment_value(case):
    text, masked = sides(case)
    assert knowing(text, is_prose=True).mask_text(text) == masked
    line = "os.environ['TORCH_EXTRA'] = {!r}".format
    assert Secrets().mask_text(line(text)) == line(masked)


@pytest.mark.parametrize("text", CODE)
def test_code_and_ordinary_values_stay(text):
    assert knowing(text).mask_text(text) == text
    assert Secrets().mask_text(json.dumps(text)) == json.dumps(text)


@pytest.mark.parametrize("text", PROSE)
def test_ordinary_marks_stay(text):
    assert knowing(text, is_prose=True).mask_text(text) == text


@pytest.mark.parametrize("path", REAL_TRACES, ids=lambda path: path.name)
def test_nothing_is_masked_in_traces_without_secrets(path):
    trace = graphtrace.load_trace(path)
    secrets = secrets_of(trace)
    assert [dump.name for rank in trace.ranks.values() for dump in dumps_of(rank) if secrets.found_in(dump.data)] == []


values = st.text("ab7 ,'\"\\\n\t/@#é{", max_size=12).map(lambda middle: f"Qz9Qz9{middle}Wx8Wx8")
names = st.from_regex(r"(db_)?password|API_KEY|key|KEY|tokens?|secret|auth|x", fullmatch=True)
expressions = st.recursive(
    names | st.sampled_from(["1", "None"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{1}.{0}", "{1}[{2}]", "f({0}={1})", "f({2}, {0}={1})", "({1} if {2} else {0})", "{{{0}: {1}}}"]
        ),
        names,
        inner,
        inner,
    ),
)


@given(names, expressions)
def test_code_without_literals_is_never_changed(name, expression):
    for text in (f"code: {name}={expression}", f"{name} = {expression}", f"if {name} == {expression}:"):
        assert knowing(text).mask_text(text) == text


@given(values, st.integers(0, 2))
def test_a_guard_is_masked_and_json_round_it_stays_whole(value, depth):
    text = f"L['password'] == {value!r}  # f(x)"
    secrets = knowing(text)
    for _ in range(depth):
        text = json.dumps(text)
    masked = secrets.mask_text(text)
    for _ in range(depth):
        masked = json.loads(masked)
    assert re.fullmatch(rf"L\['password'\] == (['\"]){MASK}\1  # f\(x\)", masked)


@given(values, st.integers(4, 30))
def test_a_known_secret_is_masked_however_it_is_written_or_cut(value, kept):
    secrets = knowing(f"os.environ['TORCH_TOKEN'] = {value!r}")
    reworded = " ".join(repr(value)[1:-1].split())
    for text in (value, repr(value), json.dumps(repr(value)), json.dumps(json.dumps(value)), f"{reworded[:kept]}…"):
        assert not re.search("Qz9|Wx8", secrets.mask_text(f"saw {text} here"))


@given(
    st.lists(st.sampled_from([sides(case)[0] for case in IN_CODE if "\n" not in case] + CODE) | st.text("'\"\\=:key"))
)
def test_searching_texts_together_finds_what_searching_each_does(texts):
    secrets = Secrets()
    assert secrets.mask_strings({"all": texts}) == {"all": list(map(secrets.mask_text, texts))}


def test_thousands_of_known_secrets_are_each_found():
    tokens = [f"tok-{number * 7919:08x}" for number in range(1, 3000)]
    secrets = knowing("\n".join(f"api_key == '{token}'" for token in tokens))
    assert secrets.mask_text(" ".join([*tokens, "tok-other"])) == f"{MASK} " * len(tokens) + "tok-other"


@pytest.mark.parametrize("unit", ["password='", "token='a', ", "token=", "--api-key ", "\\", "password=\\\\'"])
def test_each_byte_of_a_repetitive_line_is_read_as_a_literal_a_bounded_number_of_times(unit, monkeypatch):
    read, literals_at = [], by_name.literals_at

    def counting(text, position):
        for start, end in literals_at(text, position):
            read.append(end - start)
            yield start, end

    monkeypatch.setattr(by_name, "literals_at", counting)
    text = f"secret='x' {unit * 2000}"
    assert Secrets().mask_text(text).startswith(f"secret='{MASK}'")
    assert 0 < sum(read) <= 2 * len(text)
