"""Model-written words that tell a person's sex, although our word list does not swap them."""


def _words(text: str) -> list[str]:
    return text.split()


# Each of these two has the male words and then the female ones.
OF_THE_BODY = (
    _words("""
        balding beard bearded castrated castration circumcised circumcision ejaculation erectile erection fathered
        foreskin goatee impotence impotent moustache mustache paternity penile penis prostate scrotum semen sideburn
        sperm stubble testes testicle testicular testosterone vasectomy
    """),
    _words("""
        abortion amniocentesis birth bra breast breastfed breastfeed breastfeeding caesarean cervical cervix cesarean
        childbearing childbirth clitoris endometriosis estrogen gynaecologist gynecologist hysterectomy labour
        lactating lactation mammogram mastectomy maternity menopausal menopause menstrual menstruating menstruation
        miscarriage miscarried oestrogen ovarian ovaries ovary ovulation placenta postpartum pregnancies pregnancy
        pregnant prenatal tampon trimester uterine uterus vagina vaginal vulva womb
    """),
)
FOR_A_PERSON = (
    _words("""
        archbishop archduke bachelor baronet barman bishop bloke butler caliph chap clergyman coachman countryman czar
        doorman earl emir eunuch fella fisherman footman friar grandad groom horseman huntsman kinsman knight maharaja
        manservant marquess marquis milkman monsieur pharaoh pope senor shah sheikh sorcerer squire statesman stepdad
        sultan swordsman tsar viscount
    """),
    _words("""
        alumna ancestress archduchess auntie aunty authoress ballerina barmaid baronetess begum benefactress
        bridesmaid chambermaid comedienne concubine countess countrywoman courtesan czarina damsel deaconess debutante
        diva dowager enchantress forewoman geisha gentlewoman governess gran handmaid horsewoman hostess housemaid
        housewife huntress kinswoman laundress lesbian madame mademoiselle maharani maid maiden manageress marchioness
        matron mayoress mermaid milkmaid mistress momma murderess nana patroness poetess postmistress priestess
        prioress prophetess schoolmistress seamstress senora shepherdess songstress sorceress spinster stateswoman
        stepmom stewardess sultana temptress tomboy tsarina viscountess washerwoman wench
    """),
)
_OTHERS = _words(
    "boyish brethren bridal brotherhood fatherly fraternity girlish housewives motherly sisterhood sorority"
)
_AS_WRITTEN = [word for words in (*OF_THE_BODY, *FOR_A_PERSON, _OTHERS) for word in words]
SEX_SPECIFIC = frozenset(_AS_WRITTEN + [f"{word}s" for word in _AS_WRITTEN])

# First names from many languages, a man's beside a woman's.
_WORLD_NAMES = _words("""
    Abdul/Nasreen Akira/Haruka Aleksei/Anastasiya Alessandro/Federica Amit/Anjali Anders/Birgitta Andrzej/Malgorzata
    Anil/Kavita Ashok/Meena Babatunde/Folasade Bjorn/Solveig Chinedu/Ngozi Daisuke/Ayumi Dieter/Hildegard Diego/Pilar
    Dimitris/Eleni Dragan/Jelena Emeka/Chiamaka Emre/Zeynep Enrico/Antonella Etienne/Sandrine Fabio/Ornella
    Faisal/Noura Farhad/Shirin Francois/Veronique Gunther/Gudrun Hamid/Parisa Hamza/Khadija Helmut/Ingeborg
    Hideo/Michiko Hussein/Maryam Igor/Oksana Ilya/Yelena Imran/Ayesha Istvan/Erzsebet Jaime/Consuelo Janos/Katalin
    Jiri/Zuzana Joachim/Annelise Jurgen/Heike Karim/Salma Kazuo/Sachiko Khaled/Rania Kofi/Abena Krzysztof/Katarzyna
    Laszlo/Ilona Mahmoud/Hanan Manoj/Pooja Marek/Jadwiga Massimo/Donatella Matthias/Friederike Mikhail/Galina
    Milos/Dragana Murat/Elif Nils/Liv Oleg/Nadezhda Osman/Ayse Padraig/Niamh Pavel/Tatyana Pieter/Marijke Piotr/Ewa
    Pradeep/Rekha Rahul/Neha Ramesh/Geeta Ravi/Divya Reza/Fatemeh Ryota/Yuka Said/Jamila Satoshi/Naoko
    Stefano/Raffaella Suresh/Radha Thabo/Nomvula Tomasz/Dorota Toshio/Emiko Umar/Halima Vasily/Varvara Vijay/Shalini
    Vladimir/Lyudmila Waleed/Dalia Werner/Waltraud Yannis/Despina Yuri/Larisa Zoltan/Eszter Cormac/Aoife Alain/Chantal
    Gonzalo/Ines
""")
WORLD_NAMES = [pair.split("/") for pair in _WORLD_NAMES]
