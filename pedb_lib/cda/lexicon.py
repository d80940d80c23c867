"""Model-written word sets, for the rules of English that a swap needs."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


GENDERED_PRONOUNS = _words("he her hers herself him himself his she")
DETERMINERS = _words("a an another any each her his its my no our some that the their these this those your")
MODALS = _words("can cannot could didn't don't may might must never shall should will won't would")
# Function words, none of which can follow a possessive determiner.
CLOSED_CLASS = DETERMINERS | _words("""
    aboard about above abroad according across afloat after again against ahead alive all alone along alongside also
    although always am among amongst and anymore anyone anything anyway anywhere apart are around as ashore aside
    asleep at awake away be because been before behind below beneath beside besides between beyond both but by can
    concerning could despite did do does down downstairs due during either enough ever everyone everything
    everywhere except for forever from goodbye goodnight had has have he here herself him himself how i if in
    including inside instead into is isn't it like may me must myself nearby neither never nobody nor not nothing of
    off on onto or out outside over per regarding shall she should since so someone something somewhere such than
    them themselves there they though through throughout to today together tomorrow tonight too toward towards twice
    under unless until up upon upstairs us versus via was wasn't we were what whatever when whenever where whereas
    wherever whether which while whilst who whom whose why with within without would yesterday yet you yourself
""")
# Words of the closed class that after "his" are likelier nouns or adjectives: "gave his all".
ALSO_NOUNS = _words("above all can down inside nearby off outside")
# Adverbs can follow a possessive ("her then husband"), so they count only when nothing of substance follows them.
ADVERBS = _words("""
    afterwards almost already earlier even far forward further just later less more much near now often once quite
    rather sometimes somewhat soon still then thereafter well
""")
FINITE_VERBS = _words("""
    agreed arrived asked asks became becomes began begins came comes died dies fell gave gets gives goes got grew
    knew knows ran replied said says seemed seems takes tells told took went writes wrote
""")
BARE_VERBS = _words("""
    achieve appear ask become believe bring build buy carry choose come create cry decide develop die down drink
    earn eat enjoy enter establish feel find finish forget gain get give go grow join keep know laugh learn leave
    live lose make marry meet overcome pay prepare put read realise realize recover remember say see seem sell sing
    sit sleep speak stand stay suffer take tell think try understand use wait want wonder write
""")
# Words that say what somebody is: "made her happy", "took her prisoner".
ADJECTIVES = _words("""
    able acceptable afraid angry attractive aware beautiful busy captive comfortable crazy dead dependent eligible
    famous free guilty happy hostage ill ineligible innocent insane mad nervous one popular pregnant prisoner proud
    quiet ready responsible rich sad safe sick unable uncomfortable unconscious upset warm
""")
NOUNS_IN_LY = _words("""
    ally anomaly assembly belly bully family fly folly homily jelly lily melancholy monopoly only rally reply supply
    tally
""")
NOUNS_LIKE_PARTICIPLES = _words("""
    bearing bed beloved calling clothing earring feeling footing hearing living need painting ring sibling speed
    standing training wedding writing
""")
# Verbs by what can follow their object: "let her go", "gave her advice", "drove her home", "named her Ada".
CAUSES_OR_PERCEIVES = _words("""
    catch caught consider considered considers declare declared drive drives drove find finding finds found get gets
    getting got had has have having hear heard hearing hears help helped helping helps keep keeping keeps kept leave
    leaves leaving left let lets letting made make makes making render rendered saw see seeing seen sees set sets
    thought want wanted wants watch watched watches watching
""")
GIVES = _words("""
    ask asked asking asks award awarded bore bought bring bringing brings brought buy buys charge charged cost
    denied deny earn earned earning gave give given gives giving grant granted grants hand handed hands lend lent
    offer offered offering offers owe owed owes paid pay pays promise promised send sending sends sent show showed
    shows taught teach teaches teaching tell telling tells told win wish wished won
""")
MOVES = _words("""
    accompanied accompany bring bringing brings brought call called calls carried carry drive driven drives driving
    drove escort escorted follow followed get got held hold invite invited lead led paid pay pull pulled push pushed
    send sending sends sent take taken takes taking text texted took walk walked walks wanted welcome welcomed win
    won
""")
NAMES = _words("""
    appoint appointed call called calling calls crowned dubbed elect elected name named names naming nicknamed
    ordained proclaimed
""")
APPOINTS = _words("appoint appointed crowned elect elected ordained")
MAKES = _words("created made make makes making")
MEETS = _words("asked call called married meet met phoned saw see seen told visit visited")
# Words that follow an object "her": "gave her advice", "made her queen", "met her last year".
THINGS_GIVEN = _words("""
    access acclaim advice asylum breakfast cash citizenship coffee confidence control courage credit custody dinner
    directions fame feedback five flowers food four gifts good hope information instructions lessons letters lies
    lots luck lunch many money much one permission plenty praise presents questions reason recognition several
    stories suggestions tea three time tips trouble two water
""")
OFFICES = _words("""
    bishop captain chancellor chief commander countess director duchess duke earl emperor empress governor head heir
    king manager minister president prince princess queen
""")
TIMES = _words("""
    day days evening friday hours minutes monday month months morning night saturday summer sunday thursday time
    tuesday wednesday week weekend weeks winter year years
""")

# For telling a listed word's senses apart.
FORMS_OF_ADDRESS = _words("""
    aunt dad daddy dame father grandma grandpa granny lady lord ma'am madam mama miss mom mommy mother mr mrs ms mum
    mummy papa sir uncle
""")
# Titles whose full stop does not end a sentence.
ABBREVIATED = _words("dr mr mrs ms prof rev st")
RANKS = _words("baron baroness duchess duke emperor empress king pope president prince princess queen saint")
INSTITUTIONS = _words("""
    academy avenue award center centre church clinic college company county foundation health hospital institute
    medical memorial museum prize road school street university
""")
OPENS_A_PLACE = _words("east fort greater lake latin mount native new north port san santa south west")
# Words that open a CV in the place of a name: "Senior Developer", "Personal Statement".
IN_HEADINGS = _words("""
    accountant administrator analyst assistant associate career certified chief consultant contact cover data dear
    designer details developer director education experience experienced head junior lead letter licensed objective
    personal professional profile project qualified registered sales senior skills software specialist staff statement
    summary surgeon technician work
""")
# First names that in capitals are likelier to be abbreviations.
ALSO_ACRONYMS = _words("ann ava eli elisa eva hal ida leo mae mia pam sam ted")
# Adjectives that after a unit or "how" only name what is measured: "61 years old", "how tall".
MEASURES = _words("deep high long old tall thick wide")
UNITS = _words("""
    centimeter centimetre centuries century cm day decade feet foot ft hour inch inches kilometer kilometre km m meter
    metre mile minute mm month week yard year yr
""")
AGES_AND_SIZES = MEASURES | _words("""
    adolescent adult aged ancient brief child elderly fresh junior juvenile little low middle-aged modern narrow new
    petite senior shallow short slim small teen teenage teenaged thin young younger youth youthful
""")
ALWAYS_CAPITALISED = _words("""
    bible catholic catholicism catholics christian christianity christians christmas easter eid englishman englishwoman
    frenchman frenchwoman gospels hadith hanukkah islam islamic jew jewish jews judaic judaism koran muslim muslims
    passover protestant protestants quran quranic ramadan shia shiites sunni sunnis talmud talmudic torah
""")
PERSONS = _words("""
    activist actor actress adult ancestry applicant architect artist athlete author baby boy candidate child children
    citizen colleague communities community composer cook couple customer dancer daughter descent doctor driver employee
    engineer explorer families family farmer father female folk friend gentleman girl guy historian husband immigrant
    inhabitant journalist kid ladies lady lawyer leader male man manager mathematician men merchant migrant minorities
    minority mother musician neighbor neighbour novelist nurse officer painter parent passenger patient people person
    philosopher physician physicist pilot player poet politician population prisoner professor refugee resident sailor
    scholar scientist servant settler singer slave soldier son student teacher teenager tourist trader visitor voter
    wife woman women worker writer youth
""")
# Adjectives that can stand between a listed word and a person: "black female doctor".
OF_PEOPLE = _words("american elderly female male teenage working young")
PAST_TENSES = _words("""
    ate bought brought built chose drank drove found heard held kept left lit lost made met paid prays put read rang
    rose sang sat saw sent sold spoke stood taught thought won wore
""")
# Function words of French, German, Spanish, Portuguese and Italian.
FOREIGN = _words("""
    al aussi au avec ce com con da das de del dem der des du ein el ele ella elle en er es est et il ist je la las le
    les lo los lui mit nicht não para pas per por que qui se sie son su um un una und une y è é él
""")
# English words that are common in another language too, and so are no sign of English.
ALSO_FOREIGN = _words("""
    a actor after all also am an angry are as at baby be been bride but by can come dad dame die do doctor even far fell
    gal gave get go god guy has he held her here hers his i imam in is just kid king lad lady lass later let like lit
    live lord ma male mama man manager may me men met mine miss more mr ms mum musician my near no nor not nun off once
    or over pastor papa patient per person pilot poet popular professor put ran rang rose safe said sang sat see senior
    sent sir so sold student take tell than time to told try under until up us use versus via want warm was we will
    winter
""")
