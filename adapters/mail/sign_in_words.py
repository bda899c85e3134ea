"""The words around a one-time code or a sign-in link, in the languages that Foreshow knows them in."""

import re
from collections.abc import Iterator

_REACH = 50  # characters of a phrase on either side of its stem


class Phrases:
    """A pattern in lower case. It is slow, so it is tried only around its stems, one of which every match holds."""

    def __init__(self, stems: str, *alternatives: str) -> None:
        self._stems, self._pattern = re.compile(stems.replace(" ", "|")), re.compile("|".join(alternatives))

    def find(self, text: str) -> Iterator[re.Match[str]]:
        lower, start, end = text.replace("İ", "i").lower(), 0, 0  # of the same length
        for stem in self._stems.finditer(lower):
            if stem.start() - _REACH > end:
                yield from self._pattern.finditer(lower, start, end)
                start = stem.start() - _REACH
            end = stem.end() + _REACH
        yield from self._pattern.finditer(lower, start, end)

    def search(self, text: str) -> bool:
        return any(self.find(text))


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


# Names that only a one-time code has.
ONE_TIME_CODE = Phrases(
    "cod cód kod kood kód код пароль pin pass kennwort otp 2fa verification clave xác "
    "رمز קוד कोड 码 碼 コード 番号 ワンタイム 인증 코드",
    r"(?:verif(?:ication|y)|security|authenticat(?:ion|or)|authori[sz]ation|auth|(?:log|sign)[ -]?(?:in|on|up)|access"
    r"|one[ -]?time|single[ -]use|temporary|recovery|reset|activation|validation|backup|launch|guard|magic|secret"
    r"|2fa|mfa|two[ -](?:factor|step)|\d[ -]digit|(?:four|six|eight)[ -]digit)[ -](?:pass ?)?(?:codes?|pin)\b",
    r"(?:one[ -]?time|single[ -]use|temporary) pass(?:word|key)|verification (?:number|token)|\b(?:t?otp|2fa)\b",
    r"(?:bestätigungs|sicherheits|verifizierungs|verifikations|anmelde|einmal|zugangs|aktivierungs|prüf"
    r"|authentifizierungs|wiederherstellungs)-?(?:code|passwort|kennwort|pin)",
    r"code (?:de |d['’]|à )(?:vérification|sécurité|connexion|validation|accès|authentification|activation"
    r"|usage unique|réinitialisation|récupération)|mot de passe à usage unique",
    r"(?:c[oó]digo|clave) de (?:verifica|seguridad|segurança|acces|acesso|inicio de sesión|un solo uso|uso único"
    r"|autentica|activación|ativação|recupera|valida)",
    r"codice (?:di (?:verifica|sicurezza|accesso|autenticazione|attivazione)|monouso)",
    r"(?:verificatie|beveiligings|inlog|bevestigings|toegangs|eenmalige )code",
    r"(?:verifierings|säkerhets|engångs|bekræftelses|sikkerheds|sikkerhets|engangs|bekreftelses)kod|vahvistuskoodi",
    r"kod (?:weryfikacyjny|bezpieczeństwa|jednorazowy|logowania)|ověřovací kód|(?:doğrulama|güvenlik) kodu",
    r"kode verifikasi|mã xác (?:minh|thực|nhận)|رمز التحقق|קוד ה?אימות|सत्यापन कोड",
    r"код (?:подтверждения|безопасности|для входа|доступа|підтвердження)|(?:проверочный|одноразовый) (?:код|пароль)",
    r"验证码|驗證碼|校验码|动态码|安全代码",
    r"(?:認証|確認|セキュリティ ?)(?:コード|番号)|ワンタイム|인증 ?(?:번호|코드)|보안 ?코드",
)
# Any code. What stands before it may say that it is of another kind.
CODE = Phrases(
    "cod cód kod kood kód код pin tan token コード 代码 코드",
    r"\b(?:(?:pass)?code|pin|m?tan|token|c[oó]digo|codice|kode?|kód|kodu\w*|koodi|код)\b|コード|代码|코드",
)
OTHER_KIND_BEFORE = _any(
    r"(?:promo\w*|discount|coupon|voucher|gift(?: card)?|offer|referral|zip|postal|post|area|country|error|status|exit"
    r"|source|tracking|booking|reservation|order|product|item|tax|sort|swift|(?<!your )bank|dress|door|gate"
    r"|qr|bar|project|cost|billing|class|course|pick-?up|rabatt|gutschein)[ -]$"
)
OTHER_KIND_AFTER = _any(r"^ (?:promo|postal|review|of conduct|de (?:r[ée]duction|descuento|desconto|reserva)|sconto)")
# What a code or a link is for.
SIGNING_IN = Phrases(
    "sign log verif vérif authent link pass confirm conferm activ ativ attiv aktiv validate recover unlock acce meld "
    "kennwort bestätig conne sesi sessão contraseña senha wachtwoord lösenord adgang salasana hasł şifre giriş "
    "войти вход парол 登 密 验证 ログイン サインイン パスワード 認証 로그인 비밀번호 인증",
    r"\b(?:sign|log)(?:ging|ing)?[ -]?(?:(?:me|you) )?(?:in|on|into)\b|\bverif(?:y|ication)|authenticat|magic link",
    r"password|\b(?:confirm|activate|validate|recover|unlock|access)\b[^.\n]{0,30}"
    r"\b(?:e-?mail|account|address|identity|registration|device|it['’]s you)|(?:reset|activation|one[ -]time) link",
    r"anmeld|einlogg|passwort|kennwort|verifizier|(?:konto|adresse|identität)[^.\n]{0,20}(?:bestätig|aktivier)",
    r"bestätigen sie ihre? (?:e-?mail|konto)|bestätige deine? (?:e-?mail|konto)",
    r"connecte[rz]|connexion|mot de passe|(?:confirme|vérifie|active)[rz] (?:votre|mon) (?:adresse|e-?mail|compte)",
    r"inici\w+ (?:de )?sesi[oó]n|contraseña|\bsenha|iniciar sessão|palavra-passe|\baccedi\b|\baccedere\b",
    r"(?:verifi|confirm|conferm|activ|ativ|attiv)\w+ (?:tu|su|seu|sua|o seu|il tuo|la tua) "
    r"(?:correo|cuenta|conta|e-?mail|account|indirizzo|identi)",
    r"inloggen|aanmelden|wachtwoord|logga in|lösenord|adgangskode|passord|salasana|zaloguj|hasł[oa]|şifre|giriş yap",
    r"войти|\bвход|парол|登录|登入|密码|密碼|验证|ログイン|サインイン|パスワード|認証|로그인|비밀번호|인증",
)
# A meeting's passcode and a booking's confirmation code let nobody sign in.
APPOINTMENT = _any(r"meeting[ -]?id|webinar id|\bdial\b|by phone|booking|reservation|flight|check-?in|buchung|réserv")
OFFER = _any(r"\d ?% |\boff\b|discount|checkout|coupon|rabatt")
# What tells a reader to use a number.
USE = _any(r"(?:[:：]|\b(?:enter|use|type|input|number|digits|is|geben sie|saisissez|entrez|introduce|ingresa))\s*$")
# What stands just before a number that is something else.
OTHER_NUMBER = re.compile(
    r"(?:\b(?:order|invoice|receipt|ticket|case|ref|reference|booking|tracking|customer|member|id|account|card|ending"
    r"|ending in|ending with|phone|tel|call|fax|suite|box|zip|bestell\w*|rechnung\w*|kunden\w*|commande|facture|pedido"
    r"|parcel|package|shipment|delivery|build|issue|request|claim|policy|quote|contract|job|item|po|pr|inv|no|nr"
    r"|factura|ordine|fattura|заказ\w*|usd|eur|gbp|chf|inr|rs)\b|订单号?|注文番号|[$€£¥₹©])"
    r"(?:[ .:#-]|\b(?:number|no|nr|n°|nº|id|is|us|at|on)\b){0,8}$"
)
UNIT = _any(r"^ ?(?:[$€£¥₹%円元#]|(?:usd|eur|gbp|chf|euros?|dollars?|points|miles|km|seconds|minutes|hours|days)\b)")

SIGN_IN_PATH = re.compile(
    r"(?<!p)reset|passw|verif|magic(?:[_-]?link|(?![\w-]))|(?<![a-z])(?:log[_-]?[io]n|sign[_-]?in|o?auth(?!or\b|ors))"
    r"|activat|recover|unlock|\botp|one[_-]?time|\bsso\b|oobcode|(?:access|id|session|confirmation)[_-]?token"
    r"|confirm(?![\w-]*order)|callback"
)
TOKEN_PARAMETER = _any(r"[?&#;][\w.-]*(?:token|code|key|otp|secret|ticket|nonce|hash|sig)=[^&#]{4}|[?&]t=[^&#]{6}")
ORDINARY_LINK = _any(
    r"unsubscribe|opt[_-]?out|abmelden|désabonner|order[_-]",
    r"/(?:order|invoice|booking|product|item|article|blog|help|doc|document|spreadsheet|commit|issue|pull|dp)s?[/?]",
)
