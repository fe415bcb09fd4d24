//! The name of a field, header, flag or parameter in; whether its value is a credential out.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::memo::Memo;

/// Secret wherever they stand in a name, whatever its case and separators.
const STEMS: &str = "accesscode accesskey accountkey adminkey apikey appkey authcode authheader authkey authorisation \
    authorization backupcode bearer cardno cardnum ccnum clientassertion clientkey codeverifier connectionstring \
    consumerkey cookie credential creditcard deploykey encryptionkey functionskey hmac licencekey licensekey masterkey \
    mfacode mnemonic onetimecode passcode passkey passphrase passwd password privatekey privkey recoverycode \
    recoveryphrase secret securitycode seedphrase servicekey sessionkey sharedkey signature signingkey sshkey \
    storepass keypass requirepass subscriptionkey unsealkey token verificationcode webhookkey \
    passwort kennwort geheim zugangscode zugangsdaten apischlüssel apischluessel zugangsschlüssel zugriffsschlüssel \
    motdepasse cléapi cleapi contraseña contrasena contrasenya credencial claveapi claveprivada clavedeacceso \
    chaveapi chaveprivada segredo segreto credenzial paroladordine chiaveapi wachtwoord lösenord losenord passord \
    adgangskode salasana hasło jelszó jelszo şifre пароль секрет токен κωδικόςπρόσβασης katasandi mậtkhẩu matkhau \
    密码 密碼 密钥 密鑰 秘钥 令牌 口令 パスワード トークン 暗証番号 秘密鍵 apiキー 비밀번호 토큰 암호 סיסמה كلمةالمرور पासवर्ड";

/// Secret only as a whole word: `db_pass` is, `bypass` is not.
const WORDS: &str = "auth creds csrf cvc cvv dsn jwt otp pan pass pat pem pin psk pw pwd sas sig totp xsrf \
    haslo heslo jeton mdp parol parola senha sifre";

/// Words that hold a stem and mean something else.
const LOOK_ALIKES: &str = "secretar secrétaire tokeniz tokenis passwordless cardnote signaturerequest";

/// As a name's last word, these say something about a credential, and do not hold it.
const ABOUT: &str = "algorithm amount arn at count enabled error exception expired expires expiry id ids in kind last length limit \
    method mode name policy provider reason ref reference required scheme scope scopes state status symbol ttl type \
    usage used user username valid version";

/// Tokens that grant nothing: idempotency keys, cursors, and a model's units of text.
const HARMLESS_TOKENS: &str = "idem dedup page next cursor continuation progress unique clientrequest \
    max total prompt completion input output cached reasoning";

/// Whether a value under this name is a credential. The word that says so may stand anywhere in the name.
pub fn is_secret_name(name: &str) -> bool {
    static ANSWERS: LazyLock<Memo<bool>> = LazyLock::new(Memo::default);
    ANSWERS.answer(name, || has_secret_word(name))
}

fn has_secret_word(name: &str) -> bool {
    static STEM: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(STEMS.split(' ')).expect("the list is short"));
    static WORD: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(WORDS.split(' ').map(|it| format!(" {it} "))).expect("the list is short"));
    let spaced = spaced(name);
    let (joined, has_word) = (spaced.replace(' ', ""), WORD.is_match(&spaced));
    if !has_word && !STEM.is_match(&joined) {
        return false;
    }
    let is_about = spaced.trim().rsplit_once(' ').is_some_and(|(_, last)| ABOUT.split(' ').any(|word| word == last));
    // In Vault, a `secret_id` is the password itself.
    if is_about && !joined.ends_with("secretid") {
        return false;
    }
    let has_any = |words: &str| words.split(' ').any(|word| joined.contains(word));
    let grants_nothing = has_any(HARMLESS_TOKENS) && !has_any("access auth refresh session api");
    let harmless = LOOK_ALIKES.split(' ').chain(grants_nothing.then_some("token"));
    has_word || STEM.is_match(&harmless.fold(joined.clone(), |text, word| text.replace(word, " ")))
}

/// `X-API-Key` and `dbPass2` as lower-case words with a space on each side, and without digits.
fn spaced(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len() + 8);
    let mut previous = ' ';
    for letter in name.chars() {
        let letter = if letter.is_alphabetic() || !letter.is_ascii() { letter } else { ' ' };
        if letter != ' ' {
            spaced.extend((previous == ' ' || (previous.is_lowercase() && letter.is_uppercase())).then_some(' '));
            spaced.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    spaced + " "
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn a_secret_word_counts_anywhere_in_a_name() {
        let names = "access_token secret_value password_confirmation X-API-Key dbPass2 newPasswordAgain APIToken \
            AWS_SECRET_ACCESS_KEY private_key_pem credentials.login secret_id pin_code Passwort_neu mot_de_passe \
            contraseña senha_nova пароль 用户密码 next_access_token";
        for name in names.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn what_settles_an_incident_is_no_secret() {
        let names = "idempotency_key idempotencyToken our_ref order_id key token_id authorization_id secret_name \
            next_page_token max_tokens token_type bypass author secretary shipping passenger session_id signature_request";
        for name in names.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
