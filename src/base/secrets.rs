//! The name of a field, header, flag or parameter in; whether its value is a credential out.

/// Secret wherever they stand in a name, whatever its case and separators.
const STEMS: &str = "accesscode accesskey accountkey adminkey apikey appkey authcode authheader authkey authorisation \
    authorization backupcode bearer cardno cardnum ccnum clientassertion clientkey codeverifier connectionstring \
    consumerkey cookie credential creditcard deploykey encryptionkey functionskey hmac licencekey licensekey masterkey \
    mfacode mnemonic onetimecode passcode passkey passphrase passwd password privatekey privkey recoverycode \
    recoveryphrase secret securitycode seedphrase servicekey sessionkey sharedkey signature signingkey sshkey \
    subscriptionkey token verificationcode webhookkey \
    passwort kennwort geheim zugangscode zugangsdaten apischlüssel apischluessel zugangsschlüssel zugriffsschlüssel \
    motdepasse cléapi cleapi contraseña contrasena contrasenya credencial claveapi claveprivada clavedeacceso \
    chaveapi chaveprivada segredo segreto credenzial paroladordine chiaveapi wachtwoord lösenord losenord passord \
    adgangskode salasana hasło jelszó jelszo şifre пароль секрет токен κωδικόςπρόσβασης katasandi mậtkhẩu matkhau \
    密码 密碼 密钥 密鑰 秘钥 令牌 口令 パスワード トークン 暗証番号 秘密鍵 apiキー 비밀번호 토큰 암호 סיסמה كلمةالمرور पासवर्ड";

/// Secret only as a whole word: `db_pass` is, `bypass` is not.
const WORDS: &str = "auth creds csrf cvc cvv dsn jwt otp pan pass pat pem pin psk pw pwd sas sig totp xsrf \
    haslo heslo jeton mdp parol parola senha sifre";

/// Words that hold a stem and mean something else.
const LOOK_ALIKES: &str = "secretar secrétaire tokeniz tokenis passwordless cardnote";

/// As a name's last word, these say something about a credential, and do not hold it.
const ABOUT: &str = "algorithm amount arn at count enabled error expires expiry id ids in kind last length limit \
    method mode name policy provider reason ref reference required scheme scope scopes state status symbol ttl type \
    usage used user username valid version";

/// Tokens that grant nothing: idempotency keys, cursors, and a model's units of text.
const HARMLESS_TOKENS: &str = "idem dedup page next cursor continuation progress unique clientrequest \
    max total prompt completion input output cached reasoning";

/// Whether a value under this name is a credential. The word that says so may stand anywhere in the name.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    // In Vault, a `secret_id` is the password itself.
    if words.len() > 1 && words.last().is_some_and(|last| lists(ABOUT, last)) && !joined.ends_with("secretid") {
        return false;
    }
    let mut plain = LOOK_ALIKES.split(' ').fold(joined, |text, word| text.replace(word, " "));
    if plain.contains("token") && HARMLESS_TOKENS.split(' ').any(|word| plain.contains(word)) {
        let grants = ["access", "auth", "refresh", "session", "api"].iter().any(|word| plain.contains(word));
        plain = if grants { plain } else { plain.replace("token", " ") };
    }
    STEMS.split(' ').any(|stem| plain.contains(stem)) || words.iter().any(|word| lists(WORDS, word))
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// `X-API-Key`, `dbPass2` and `APIToken` as lower-case words, without their digits.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for letter in name.chars() {
        let is_letter = letter.is_alphabetic() || !letter.is_ascii();
        if !is_letter || (after_lower && letter.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| is_letter) {
            word.extend(letter.to_lowercase());
        }
        after_lower = letter.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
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
            next_page_token max_tokens token_type bypass author secretary shipping passenger session_id";
        for name in names.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
